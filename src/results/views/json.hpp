#pragma once

#include <nlohmann/json.hpp>

#include "model/events.hpp"

namespace clprof::results {

using Json = nlohmann::ordered_json;

// An enum becomes its name. An empty optional and a null pointer become null.
template <class Value>
Json json_of(const Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    using model::to_string;  // for the log's enums, which the model names
    return to_string(value);
  } else if constexpr (requires { value.has_value(); } || std::is_same_v<Value, const std::string*>) {
    return value ? json_of(*value) : Json();
  } else {
    return Json(value);
  }
}

Json or_null(bool is_known, const auto& value) { return is_known ? json_of(value) : Json(); }
Json unless_zero(auto number) { return or_null(number != 0, number); }

Json each_as_json(const auto& all, auto&& convert) {
  Json list = Json::array();
  for (const auto& each : all) list.push_back(std::invoke(convert, each));
  return list;
}

// Bytes that are not UTF-8 become U+FFFD.
inline std::string dumped(const Json& json, bool on_one_line = false) {
  return json.dump(on_one_line ? -1 : 2, ' ', false, Json::error_handler_t::replace) + "\n";
}

// The fields of both objects.
inline Json merged(Json first, const Json& more) {
  first.update(more);
  return first;
}

}  // namespace clprof::results
