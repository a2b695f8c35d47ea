// What an operator's rate is worked out from, and what the device could reach.
#pragma once

#include "model/model.hpp"

namespace clprof::analysis {

// What one launch of an elementwise operator reads and writes. Zero if its shapes and its name do not tell.
uint64_t elementwise_bytes(const model::Site& site);

// As the device's maker publishes them, without sparsity. Zero if the device is not known, or for a kernel,
// if its name does not tell its precision.
double peak_flops_per_second(const model::Site& kernel);
double peak_bytes_per_second(const model::Device& device);

}  // namespace clprof::analysis
