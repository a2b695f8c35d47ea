#pragma once

#include <memory>

#include "settings/settings.hpp"

namespace clprof::shim {

// The CLPROF_ variables. The first call reads them, and warns of each bad one.
const settings::Settings& options();
void forget_options_after_fork();

// Creates a log where the settings say, never over another file. Warns and returns null if it cannot.
std::unique_ptr<log::LogFile> create_log(const settings::Settings& settings, std::string& path);

}  // namespace clprof::shim
