#pragma once

#include "input/uses_model.hpp"

namespace clprof::input {

// nvprof's files give a call only as CUPTI's number for it. One that we do not know is named by that.
std::string cuda_call_name(bool is_runtime, int64_t number);
// For a wait, an allocation or a module load; none for other calls.
std::optional<Kind> host_call_kind(std::string_view name);

}  // namespace clprof::input
