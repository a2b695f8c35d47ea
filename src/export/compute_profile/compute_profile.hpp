// The log of NVIDIA's old command-line profiler.
#pragma once

#include <functional>

#include "export/exporter.hpp"

namespace clprof::exports {

struct DriverLogOptions {
  std::string path;                   // with %d and %p; by default, as the program's variables said
  std::optional<std::string> config;  // its text; likewise
  std::function<void(const std::string& path)> check_path;  // throws if it must not be written
};

// Writes the files that the old driver would have left: one for each context, with the API's own names.
std::unique_ptr<Exporter> create_driver_logs(const model::Model& model, const DriverLogOptions& options);

}  // namespace clprof::exports
