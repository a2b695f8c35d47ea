#pragma once

#include "input/uses_model.hpp"
#include "model/input.hpp"

namespace clprof::input {

// In one input.
inline constexpr size_t kMaxDevices = 1024;

// Tells the format by the content. Throws an Error that says what the file is, if it cannot be read.
std::unique_ptr<Input> open_input(const std::string& path);
// Whether it looks like an nvprof database or a COMPUTE_PROFILE log.
bool is_foreign_input(const std::string& path);

std::unique_ptr<Input> open_log(const std::string& path);
std::unique_ptr<Input> open_nvprof(const std::string& path);
std::unique_ptr<Input> open_legacy_log(const std::string& path);

}  // namespace clprof::input
