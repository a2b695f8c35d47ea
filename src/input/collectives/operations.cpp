#include "input/collectives/operations.hpp"

#include <algorithm>
#include <array>
#include <cctype>

namespace clprof::input {
namespace {

enum class Pattern : uint8_t {
  unknown,
  point_to_point,
  all_to_all,
  all_reduce,
  all_gather,
  reduce_scatter,
  broadcast,
  reduce,
  gather_or_scatter,
};

// PyTorch has "all_gather", "allgather" and "_allgather_base", and NCCL has "AllGather".
Pattern pattern_of(std::string_view name) {
  constexpr size_t kLongest = 64;
  std::string letters;
  for (const unsigned char letter : name.substr(0, std::min(name.find_first_of("(<"), kLongest))) {
    if (std::isalpha(letter)) letters += static_cast<char>(std::tolower(letter));
  }
  using enum Pattern;
  using Part = std::pair<std::string_view, Pattern>;
  // The first that fits counts, since later ones are parts of earlier ones.
  constexpr Part kParts[] = {
      {"send", point_to_point},          {"recv", point_to_point},      {"alltoall", all_to_all},
      {"allreduce", all_reduce},         {"barrier", all_reduce},       {"allgather", all_gather},
      {"reducescatter", reduce_scatter}, {"broadcast", broadcast},      {"reduce", reduce},
      {"gather", gather_or_scatter},     {"scatter", gather_or_scatter}};
  const auto* const found = std::ranges::find_if(
      kParts, [&](const Part& part) { return letters.find(part.first) != letters.npos; });
  return found != std::end(kParts) ? found->second : unknown;
}

// A batch of any calls is only named "coalesced".
Pattern pattern_of(std::string_view operation, std::string_view kernel) {
  const Pattern named = pattern_of(operation);
  return named != Pattern::unknown ? named : pattern_of(kernel);
}

// A stack keeps only its outermost and innermost operators, so c10d's may be missing from it.
bool is_all_to_all(const Frame& frame) {
  if (frame.kind == FrameKind::operation) return operation_named_by(*frame.function) == kAllToAll;
  return frame.kind == FrameKind::python && frame.function->starts_with(kAllToAll) &&
         frame.file->ends_with("distributed/distributed_c10d.py");
}

}  // namespace

std::string_view operation_named_by(std::string_view name) {
  for (const std::string_view prefix : {"nccl:", "c10d::", "_c10d_functional::"}) {
    if (!name.starts_with(prefix)) continue;
    // "nccl:send 0->1"
    name = name.substr(prefix.size(), name.find(' ') - prefix.size());
    if (name.ends_with('_')) name.remove_suffix(1);
    const Pattern pattern = pattern_of(name);
    if (pattern == Pattern::all_to_all) return kAllToAll;
    return pattern != Pattern::unknown || name == "coalesced" ? name : "";
  }
  return name == "ncclAlltoAll" || name == "ncclAllToAll" ? kAllToAll : "";
}

bool is_in_all_to_all(const Frame* stack, const std::string* ranges) {
  for (const Frame* frame = stack; frame; frame = frame->caller) {
    if (is_all_to_all(*frame)) return true;
  }
  constexpr std::string_view kSeparator = " > ";
  for (std::string_view rest = ranges ? std::string_view(*ranges) : ""; !rest.empty();) {
    const std::string_view range = rest.substr(0, rest.find(kSeparator));
    if (operation_named_by(range) == kAllToAll) return true;
    rest.remove_prefix(std::min(rest.size(), range.size() + kSeparator.size()));
  }
  return false;
}

bool is_collective(std::string_view operation, std::string_view kernel) {
  return pattern_of(operation, kernel) > Pattern::point_to_point;
}

bool holds_all_ranks(std::string_view operation, std::string_view kernel) {
  const Pattern pattern = pattern_of(operation, kernel);
  return pattern >= Pattern::all_to_all && pattern <= Pattern::reduce_scatter;
}

bool can_carry_out(std::string_view operation, std::string_view kernel) {
  const Pattern wanted = pattern_of(operation), done = pattern_of(kernel);
  const bool is_made_of_messages = wanted == Pattern::all_to_all || wanted == Pattern::gather_or_scatter;
  return wanted == Pattern::unknown || done == Pattern::unknown ||
         done == (is_made_of_messages ? Pattern::point_to_point : wanted);
}

bool is_shared_out(std::string_view operation) {
  using enum Pattern;
  return std::ranges::count(std::array{all_to_all, all_gather, reduce_scatter, gather_or_scatter},
                            pattern_of(operation)) != 0;
}

}  // namespace clprof::input
