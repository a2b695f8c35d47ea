#pragma once

#include <string_view>

#include "settings/settings.hpp"

namespace clprof::shim {

using settings::LogLevel;

void set_log_level(LogLevel level);
bool would_say(LogLevel level);
// One line on stderr, if the level allows.
void say(LogLevel level, std::string_view message);
// Whatever the level, for output that the user has asked for.
void announce(std::string_view message);

}  // namespace clprof::shim
