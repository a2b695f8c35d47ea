#include "input/kineto/collective_facts.hpp"

#include <strings.h>

#include "input/collectives/operations.hpp"
#include "input/imported/torch_names.hpp"
#include "settings/ascii.hpp"

namespace clprof::input {
namespace {

// A collective's "dtype" is as "BFloat16" or "Long", and an "Input type" as "c10::BFloat16" or "long int".
uint64_t bytes_of_element(std::string_view type) {
  if (type.starts_with("c10::")) type.remove_prefix(type.find_last_of(':') + 1);
  // By how the name begins, the longest first.
  using Size = std::pair<std::string_view, uint64_t>;
  constexpr Size kSizes[] = {{"Float8", 1},        {"Float4", 1},       {"Float", 4},
                             {"Byte", 1},          {"Char", 1},         {"Bool", 1},
                             {"Short", 2},         {"Half", 2},         {"BFloat16", 2},
                             {"Int", 4},           {"Long", 8},         {"Double", 8},
                             {"UInt16", 2},        {"UInt32", 4},       {"UInt64", 8},
                             {"ComplexHalf", 4},   {"ComplexFloat", 8}, {"ComplexDouble", 16},
                             {"unsigned char", 1}, {"signed char", 1}};
  const auto* const found = std::ranges::find_if(kSizes, [&](const Size& each) {
    return type.size() >= each.first.size() &&
           strncasecmp(type.data(), each.first.data(), each.first.size()) == 0;
  });
  return found != std::end(kSizes) ? found->second : 0;
}

// Zero unless the trace has shapes, and the event has exactly one input.
uint64_t bytes_of_input(const JsonRecord& event) {
  const std::vector<std::string_view> sizes = items_in(event.text(Key::sizes)),
                                      types = items_in(event.text(Key::types));
  if (sizes.size() != 1 || types.size() != 1) return 0;
  uint64_t bytes = bytes_of_element(types.front());
  for (const std::string_view length : items_in(sizes.front()))
    bytes *= static_cast<uint64_t>(std::max<int64_t>(scaled_decimal(length, 0).value_or(0), 0));
  return bytes;
}

}  // namespace

CollectiveFacts stated_collective(const JsonRecord& event, Texts& texts) {
  const auto elements = static_cast<uint64_t>(
      std::max(event.number(Key::elements_in), event.number(Key::elements_out)).value_or(0));
  const std::string_view operation = event.text(Key::collective);
  return {.bytes = elements * bytes_of_element(event.text(Key::element_type)),
          .operation = texts.add(operation),
          .group = texts.add(event.text(Key::group_name)),
          .members = texts.add(settings::trimmed(event.text(Key::group_ranks), "[]")),
          .ranks = event.count(Key::group_size),
          .has_bytes_of_all = is_shared_out(operation)};
}

std::optional<CollectiveFacts> collective_launched_in(const JsonRecord& event, Texts& texts) {
  if (event.has(Key::group_size)) return stated_collective(event, texts);
  const std::string_view name = event.text(Key::name), operation = operation_named_by(name);
  if (operation.empty()) return std::nullopt;
  // The range has the tensor that is sent. In a gather, that is one rank's share already.
  return CollectiveFacts{
      .bytes = name.starts_with("nccl:") ? bytes_of_input(event) : 0,
      .operation = texts.add(operation),
      .has_bytes_of_all = is_shared_out(operation) && operation.find("gather") == operation.npos};
}

}  // namespace clprof::input
