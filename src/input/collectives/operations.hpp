// What the names in PyTorch and NCCL say of the operation that an NCCL kernel carries out.
#pragma once

#include <string_view>

#include "input/uses_model.hpp"

namespace clprof::input {

inline constexpr std::string_view kAllToAll = "all_to_all";

// "all_reduce" for the range "nccl:all_reduce", and "all_to_all" for the operator "c10d::alltoall_base_".
// Empty for any name that is not PyTorch's or NCCL's own, since a program may call anything "all_to_all".
std::string_view operation_named_by(std::string_view range_or_operator);

// Whether a launch with this stack, in these ranges, is that of an all-to-all. Either may be null.
bool is_in_all_to_all(const Frame* stack, const std::string* ranges);

// The rest take an operation as PyTorch names it, which is empty if it is unknown.

// Whether every rank of the group launches such a kernel. NCCL's SendRecv serves both for all-to-alls and for
// point-to-point messages, so its name alone does not tell.
bool is_collective(std::string_view operation, std::string_view kernel);
// Whether no rank can leave it before the last has come. The root of a broadcast can.
bool holds_all_ranks(std::string_view operation, std::string_view kernel);
// Whether the kernel may be the one that carries out the operation.
bool can_carry_out(std::string_view operation, std::string_view kernel);
// Whether NCCL's message size is one rank's share of the operation's larger tensor.
bool is_shared_out(std::string_view operation);

}  // namespace clprof::input
