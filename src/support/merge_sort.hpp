#pragma once

#include <algorithm>
#include <vector>

namespace clprof {

// A stable sort that merges the ascending stretches that it finds, and only where they overlap. Commands come
// nearly in order, which makes it about linear.
template <class Item>
void merge_sort(std::vector<Item>& items, auto less) {
  using Position = typename std::vector<Item>::iterator;
  std::vector<Item> moved;
  const auto merge = [&](Position first, Position middle, Position last) {
    if (!less(*middle, middle[-1])) return;
    Position out = std::upper_bound(first, middle, *middle, less);
    moved.assign(out, middle);
    for (const Item& item : moved) {
      while (middle != last && less(*middle, item)) *out++ = *middle++;
      *out++ = item;
    }
  };

  // Like a binary counter, so that each item takes part in a logarithmic number of merges.
  std::vector<Position> starts;
  const auto merge_last_two = [&](Position end) {
    merge(starts[starts.size() - 2], starts.back(), end);
    starts.pop_back();
  };
  size_t stretches = 0;
  for (Position at = items.begin(); at != items.end();) {
    starts.push_back(at);
    at = std::is_sorted_until(at, items.end(), less);
    for (size_t carry = ++stretches; carry % 2 == 0; carry /= 2) merge_last_two(at);
  }
  while (starts.size() > 1) merge_last_two(items.end());
}

}  // namespace clprof
