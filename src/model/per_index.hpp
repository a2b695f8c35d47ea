#pragma once

#include <optional>
#include <vector>

namespace clprof::model {

// Remembers something worked out once for each site, queue or device. It has room for all of the run's, so a
// table that each device or log keeps for itself must be a map, or memory grows with the square of the ranks.
template <class Value>
class PerIndex {
 public:
  Value& get(const auto& subject, auto&& make) {
    if (subject.index >= values_.size()) values_.resize(subject.index + 1);
    std::optional<Value>& value = values_[subject.index];
    if (!value) value.emplace(make());
    return *value;
  }
  Value& get(const auto& subject) {
    return get(subject, [] { return Value(); });
  }

 private:
  std::vector<std::optional<Value>> values_;
};

}  // namespace clprof::model
