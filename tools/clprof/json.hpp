#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "analysis/completeness.hpp"

namespace clprof::cli {

using Json = nlohmann::ordered_json;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

inline Json counts_as_json(const analysis::Completeness& counts) {
  using trace::Status;
  return {{"complete", counts.is_complete()},
          {"launched", counts.launched()},
          {"timed", counts.count(Status::ok)},
          {"unfinished", counts.count(Status::unfinished)},
          {"failed", counts.count(Status::failed)},
          {"invalid", counts.count(Status::invalid)},
          {"untimed", counts.count(Status::untimed)},
          {"sampled_out", counts.sampled_out()},
          {"coarse", counts.coarse()},
          {"dropped", counts.dropped()},
          {"rejected", counts.rejected()}};
}

// Bytes that are not UTF-8 become U+FFFD.
inline std::string to_text(const Json& json, bool on_one_line = false) {
  return json.dump(on_one_line ? -1 : 2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace clprof::cli
