#pragma once

#include <tsl/robin_map.h>

#include "input/imported/records.hpp"
#include "log/vocabulary/torch_operators.hpp"

namespace clprof::input {

// The names in one file, each once.
class Texts {
 public:
  static constexpr size_t kLongest = 1 << 20;
  static constexpr size_t kMostBytes = 256 << 20;

  explicit Texts(std::string path) : path_(std::move(path)) { add(""); }

  // Throws Error past the limits.
  Text add(std::string_view text);
  // The same for an operator's shapes. Too many different ones are not told apart.
  Text add_shapes(std::string_view text);
  bool has_too_many_shapes() const { return shapes_ > log::kMostShapes; }
  // The same for the same names, in any order.
  uint64_t digest() const { return digest_; }
  const std::string& operator[](Text text) const { return all_[text]; }

 private:
  std::string path_;
  std::deque<std::string> all_;
  tsl::robin_map<std::string_view, Text> numbers_;
  size_t bytes_ = 0;
  size_t shapes_ = 0;
  uint64_t digest_ = 0;
};

// Turns a copy into unified memory that the driver has moved in that direction.
inline void make_migration(Work& copy, Texts& texts) {
  copy.symbol = texts.add(copy.kind == Kind::copy_h2d   ? "migrate host to device"
                          : copy.kind == Kind::copy_d2h ? "migrate device to host"
                                                        : "migrate device to device");
  copy.kind = Kind::migrate;
  copy.correlation = 0;
}

}  // namespace clprof::input
