// PyTorch's operators and regions, as its profiler and emit_nvtx() write them.
#pragma once

#include "input/imported/texts.hpp"

namespace clprof::input {

inline constexpr std::string_view kStepPrefix = "ProfilerStep#";

// What the file says that a span is. Old traces and NVTX do not tell operators from the program's own ranges.
enum class Said : uint8_t { operation, range, either };

// "aten::mm", but not "FSDP::all_gather (layer1)".
bool looks_like_operator(std::string_view name);

// Sets the name and the role of something that PyTorch has recorded. Its sequence number, and a node's
// forward thread, must be set already.
void name_torch_span(Span& span, std::string_view name, Said said, Texts& texts);

// Sets an operator's shapes and arithmetic. `sizes` is as "[[3, 4], [], [[1], [2]]]", and `values`, if they
// are known, as "[, [1, 1], True]".
void set_inputs(Span& span, std::string_view sizes, std::string_view values, Texts& texts);

// "1" and "[2, 3]" for "[1, [2, 3]]".
std::vector<std::string_view> items_in(std::string_view list);

}  // namespace clprof::input
