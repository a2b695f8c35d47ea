#pragma once

#include "settings/settings.hpp"

namespace clprof::shim {

// The CLPROF_ variables. The first call reads them, and warns of each bad one.
const settings::Settings& options();

}  // namespace clprof::shim
