// What `explain --format json` prints, and the report embeds.
#pragma once

#include <nlohmann/json.hpp>

#include "analysis/explain/explanation.hpp"

namespace clprof::exports {

nlohmann::ordered_json explanation_as_json(const analysis::Explanation& explanation);
nlohmann::ordered_json steps_as_json(const analysis::Steps& steps);

}  // namespace clprof::exports
