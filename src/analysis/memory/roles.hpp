// What PyTorch's tensors are for. docs/memory.md gives the rules.
#pragma once

#include "analysis/memory/memory_use.hpp"

namespace clprof::analysis {

// A role, or one of the reasons for which memory has the role `other`.
struct RolePart {
  const char* role = "";
  const char* key = "";  // for scripts
  const char* words = "";
  std::optional<bool> grows_with_batch;  // empty if that cannot be told
  const model::Site* site = nullptr;     // of its largest tensor
  Held held;
};

struct DeviceRoles {
  std::vector<RolePart> parts;  // those that hold something, the largest first
  // The peak may lie elsewhere, where few of them are left. Empty if there was no backward pass.
  std::optional<int64_t> activations_before_backward;

  int64_t bytes_that_grow(std::optional<bool> grows) const;
};

struct MemoryRoles {
  MemoryAnswer answer;  // each device's own rows are the five roles, and the host's are lines
  std::vector<DeviceRoles> of_devices;
};
// Reads the trace twice: for the moment, and for the whole lives of the tensors that were held then.
MemoryRoles measure_memory_roles(model::Trace& trace, MemoryQuestion question);

}  // namespace clprof::analysis
