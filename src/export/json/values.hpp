// What the JSON of several results has in common.
#pragma once

#include <nlohmann/json.hpp>

#include "analysis/completeness.hpp"
#include "analysis/steps/step_table.hpp"
#include "export/json/json.hpp"

namespace clprof::exports {

using Json = nlohmann::ordered_json;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json or_null(bool is_known, const auto& value) { return is_known ? Json(value) : Json(); }

Json each_as_json(const auto& all, auto&& convert) {
  Json list = Json::array();
  for (const auto& each : all) list.push_back(convert(each));
  return list;
}

Json counts_as_json(const analysis::Completeness& counts);
Json peaks_as_json(const model::Model& model, const analysis::DeviceMemory& memory);
Json steps_as_json(const analysis::Steps& steps);
// The report embeds this too.
Json explanation_as_json(const analysis::Explanation& explanation);

// Bytes that are not UTF-8 become U+FFFD.
std::string to_text(const Json& json, bool on_one_line = false);

}  // namespace clprof::exports
