// What the events of torch.profiler's traces say of collectives.
#pragma once

#include "input/kineto/json_records.hpp"

namespace clprof::input {

// From the arguments that recent PyTorch gives a kernel of NCCL's, and the operator that launches it.
CollectiveFacts stated_collective(const JsonRecord& event, Texts& texts);

// None unless the event is one of the operators and ranges that PyTorch puts around such a launch.
std::optional<CollectiveFacts> collective_launched_in(const JsonRecord& event, Texts& texts);

}  // namespace clprof::input
