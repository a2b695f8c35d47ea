#pragma once

#include <cstdint>
#include <string>

namespace clprof::input {

// nvprof's files give a call only as CUPTI's number for it. One that we do not know is named by that.
std::string cuda_call_name(bool is_runtime, int64_t number);

}  // namespace clprof::input
