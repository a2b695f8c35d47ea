#include "analysis/host/pieces.hpp"

#include <algorithm>

#include "support/units.hpp"
#include "symbols/attribution.hpp"
#include "symbols/names.hpp"

namespace clprof::analysis {
namespace {

using Total = RunningTotals::Total;
using Pieces = std::vector<HostPiece>;

// What makes samples one piece: a line, a call or a range, and a state where there is no more than that.
using PieceKey = std::tuple<const std::string*, uint32_t, std::string, int>;

PieceKey line_label(const model::Frame& frame) {
  return {frame.file, frame.line, frame.line == 0 ? symbols::plain_name(frame) : "", -1};
}

void add_to(HostPiece& piece, const Total* total) {
  piece.totals.push_back(total);
  piece.weight = saturating_add(piece.weight, total->states.total());
}

void rank(Pieces& pieces) { std::ranges::stable_sort(pieces, std::greater(), &HostPiece::weight); }

// The lines that a piece's line leads to, the libraries that it calls, and its own time.
Pieces parts_of(const HostPiece& piece) {
  Pieces parts;
  std::map<PieceKey, size_t> numbers;
  for (const Total* total : piece.totals) {
    const model::HostStack& stack = *total->first.stack;
    const bool goes_on = stack.own_frames.size() > piece.depth;
    const PieceKey label = goes_on ? line_label(*stack.own_frames[piece.depth])
                           : stack.library_call || piece.depth != 0
                               ? PieceKey{stack.library_call, 0, "", -2}
                               : PieceKey{total->first.ranges, 0, "", static_cast<int>(total->first.state)};
    const auto [entry, is_new] = numbers.try_emplace(label, parts.size());
    if (is_new) parts.push_back({.depth = piece.depth + goes_on, .is_whole = !goes_on});
    add_to(parts[entry->second], total);
  }
  rank(parts);
  return parts;
}

// Opens the first piece that is better told by its parts. Returns false if none is.
bool open_one(Pieces& pieces, Time all, const Places& places) {
  for (auto piece = pieces.begin(); piece != pieces.end(); ++piece) {
    if (piece->is_whole) continue;
    Pieces parts = parts_of(*piece);
    const Time largest = parts[0].weight, next = piece + 1 != pieces.end() ? piece[1].weight : 0;
    const bool keeps_rank = largest > piece->weight / 2 && (largest >= next || parts.size() == 1);
    // Such as the call of main(), which says nothing.
    const bool is_the_program = piece->weight >= all - all / 4 && places.leads_to_call(*piece->frame());
    piece->is_whole = true;
    if (!keeps_rank && !is_the_program) continue;
    pieces.erase(piece);
    std::ranges::move(parts, std::back_inserter(pieces));
    rank(pieces);
    return true;
  }
  return false;
}

// A line that several callers lead to is one piece.
Pieces joined_by_line(Pieces pieces) {
  Pieces joined;
  std::map<std::pair<PieceKey, const std::string*>, size_t> numbers;
  for (HostPiece& piece : pieces) {
    const std::string* const call = piece.stack().library_call;
    const bool is_last_line = piece.frame() && std::ranges::all_of(piece.totals, [&](const Total* total) {
                                return total->first.stack->own_frames.size() == piece.depth &&
                                       total->first.stack->library_call == call;
                              });
    const size_t number =
        is_last_line ? numbers.try_emplace({line_label(*piece.frame()), call}, joined.size()).first->second
                     : joined.size();
    if (number == joined.size()) {
      joined.push_back(std::move(piece));
      joined.back().is_last_line = is_last_line;
    } else {
      for (const Total* total : piece.totals) add_to(joined[number], total);
    }
  }
  rank(joined);
  return joined;
}

}  // namespace

Pieces largest_pieces(std::vector<const Total*> totals, const Places& places, size_t most) {
  std::ranges::sort(totals, {},
                    [](const Total* each) { return std::pair(each->first.stack->index, each->first.state); });
  HostPiece all;
  Pieces held;
  for (const Total* total : totals) add_to(is_held(total->first.state) ? held.emplace_back() : all, total);
  Pieces pieces = parts_of(all);
  while (open_one(pieces, all.weight, places)) {
  }
  pieces = joined_by_line(std::move(pieces));
  pieces.resize(std::min(pieces.size(), most));
  rank(held);
  std::ranges::move(held, std::back_inserter(pieces));
  return pieces;
}

}  // namespace clprof::analysis
