#include "input/imported/torch_names.hpp"

#include <fmt/format.h>

#include <charconv>
#include <list>

#include "settings/ascii.hpp"

namespace clprof::input {
namespace {

int64_t integer_in(std::string_view text) {
  int64_t value = text == "True" ? 1 : text == "False" ? 0 : -1;
  std::from_chars(text.begin(), text.end(), value);
  return value;
}

class WrittenInputs final : public log::OperatorInputs {
 public:
  WrittenInputs(const std::vector<std::string_view>& sizes, std::string_view values)
      : sizes_(sizes), values_(values) {}

  size_t count() const override { return sizes_.size(); }
  Sizes sizes(size_t input) const override {
    std::vector<int64_t>& numbers = parsed_.emplace_back();
    for (const std::string_view item : items_in(sizes_[input]))
      numbers.push_back(std::max<int64_t>(integer_in(item), 0));
    return numbers;
  }
  bool is_true(size_t input, size_t item) const override { return integer(input, item) > 0; }
  int64_t integer(size_t input, size_t item) const override {
    const std::vector<std::string_view> values = items_in(values_);
    if (input >= values.size()) return -1;
    const std::vector<std::string_view> items = items_in(values[input]);
    return integer_in(items.empty() ? values[input] : items[std::min(item, items.size() - 1)]);
  }

 private:
  const std::vector<std::string_view>& sizes_;
  std::string_view values_;
  mutable std::list<std::vector<int64_t>> parsed_;
};

}  // namespace

bool looks_like_operator(std::string_view name) {
  const size_t colons = name.find("::");
  return name == "record_param_comms" || name.starts_with(log::kRegionPrefix) ||
         (colons != std::string_view::npos &&
          name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == colons);
}

std::vector<std::string_view> items_in(std::string_view list) {
  std::vector<std::string_view> items;
  if (list.size() <= 2 || !list.starts_with('[')) return items;
  size_t depth = 0, start = 1;
  for (size_t at = 0; at < list.size(); ++at) {
    depth += list[at] == '[';
    if (depth == 1 && (list[at] == ',' || list[at] == ']')) {
      items.push_back(settings::trimmed(list.substr(start, at - start)));
      start = at + 1;
    }
    depth -= list[at] == ']' && depth != 0;
  }
  return items;
}

void name_torch_span(Span& span, std::string_view name, Said said, Texts& texts) {
  const bool is_evaluation = name.starts_with(log::kNodePrefix);
  if (is_evaluation) name.remove_prefix(log::kNodePrefix.size());
  const bool is_node =
      is_evaluation || span.number != 0 || name == "torch::autograd::AccumulateGrad" ||
      (said == Said::either && span.link != 0 && name.find("Backward") != std::string_view::npos &&
       name.find("BackwardFunction") == std::string_view::npos);
  const bool is_operator =
      said == Said::operation || (said == Said::either && (span.link != 0 || looks_like_operator(name)));
  span.role = name.starts_with(kStepPrefix) ? Span::Role::step
              : is_node                     ? Span::Role::backward_node
              : is_operator                 ? Span::Role::operation
                                            : Span::Role::range;
  span.name = is_node ? texts.add(log::short_node_name(name)) : texts.add(name);
}

// As the shim writes them, the shapes end with the last tensor, and show only the start of a long list.
void set_inputs(Span& span, std::string_view sizes, std::string_view values, Texts& texts) {
  constexpr size_t kLongest = 16 << 10;
  std::vector<std::string_view> inputs = items_in(sizes);
  if (sizes.size() + values.size() < kLongest)
    span.flops = log::flops_of(texts[span.name], WrittenInputs(inputs, values));
  while (inputs.size() > 1 && inputs.back() == "[]") inputs.pop_back();
  std::string text;
  for (const std::string_view input : inputs) {
    text += text.empty() ? "[" : ", ";
    const auto list = input.starts_with("[[") ? items_in(input) : std::vector<std::string_view>();
    if (list.size() <= log::kMostOfList) {
      text += input;
    } else {
      text += fmt::format("[{}, {} more]", fmt::join(std::span(list).first(log::kMostOfList), ", "),
                          list.size() - log::kMostOfList);
    }
  }
  if (!text.empty()) span.detail = texts.add_shapes(text + "]");
}

}  // namespace clprof::input
