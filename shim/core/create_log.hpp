#pragma once

#include <memory>

#include "log/write/log_file.hpp"
#include "settings/settings.hpp"

namespace clprof::shim {

// The one that the pattern gives.
std::string log_path(const settings::Settings& settings);

// `is_command` tells whether a site is that of a command.
std::unique_ptr<log::LogFile> create_log(const settings::Settings& settings,
                                         std::function<bool(uint32_t)> is_command);

}  // namespace clprof::shim
