#pragma once

#include "model/events.hpp"
#include "settings/legacy.hpp"

namespace clprof::exports {

// The text of one context's part of a legacy log.
class LegacyRows {
 public:
  // `names`: whose names the header and the columns have.
  LegacyRows(const settings::LegacyConfig& config, bool csv, model::Api names);

  // Contexts count from 1.
  std::string header(const model::Device& device, size_t context) const;
  // The command must have times, and a kind that `has_method`.
  std::string row(const model::Command& command) const;

  static bool has_method(model::Kind kind);

  // One option's columns. An unknown value is empty.
  struct Field {
    std::string name;
    std::string_view axes;  // a column for each letter, or one column if there are none
    std::string (*value)(const model::Command& command, size_t axis);
  };

 private:
  std::vector<std::string> ignored_;
  bool csv_;
  model::Api names_;
  std::vector<Field> fields_;
};

}  // namespace clprof::exports
