#pragma once

#include <memory>

#include "log/write/log_file.hpp"
#include "settings/settings.hpp"

namespace clprof::shim {

// The one that the pattern gives.
std::string log_path(const settings::Settings& settings);

// Creates a log where the settings say, never over another file. Warns and returns null if it cannot.
std::unique_ptr<log::LogFile> create_log(const settings::Settings& settings, std::string& path);

}  // namespace clprof::shim
