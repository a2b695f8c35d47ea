// The sizes of an operator's inputs, and the arithmetic that they imply.
#pragma once

#include <string_view>
#include <vector>

#include "torch/layout.hpp"

namespace clprof::shim::torch {

// The inputs can be read only as the call begins, so their sizes are copied then.
class Shapes {
 public:
  void read(const Call& call);
  uint64_t digest(uint64_t seed) const;
  // As torch.profiler writes them: "[[64, 10], [], [10]]". Interned; null if no input is a tensor.
  const char* text() const;

 private:
  std::vector<int64_t> words_;
};

// A multiplication and an addition count as two. Zero for all but matrix products and convolutions.
uint64_t flops_of(const Call& call, std::string_view name);

}  // namespace clprof::shim::torch
