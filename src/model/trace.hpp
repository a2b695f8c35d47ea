#pragma once

#include "model/filter.hpp"
#include "model/input.hpp"

namespace clprof::trace {

// One run: any number of inputs, on one time axis.
class Trace {
 public:
  // An input that cannot be read is named in `unreadable()`. Throws Error if none can be.
  explicit Trace(const std::vector<std::string>& paths, Filter filter = {},
                 std::vector<std::string> skipped_packages = {});

  // Streams all that the filter keeps to each visitor. It can be called again.
  void read(std::initializer_list<Visitor*> visitors);
  // The same for one input, by its place in `reports()`.
  void read_input(size_t input, std::initializer_list<Visitor*> visitors);

  const Model& model() const { return model_; }
  const Filter& filter() const { return filter_; }
  std::vector<const SourceReport*> reports() const;
  const std::vector<std::string>& unreadable() const { return unreadable_; }
  const std::vector<std::string>& duplicates() const { return duplicates_; }
  // The time, within the filter's span, in which some process was being recorded. Work that a device finished
  // after its process was last seen, or its recording had ended, lengthens it to `last_activity`.
  Time wall_time(Time last_activity) const;
  // The same time, as spans in order that do not overlap.
  std::vector<std::pair<Time, Time>> recorded_spans(Time last_activity) const;

 private:
  void open(const std::vector<std::string>& paths);
  void align();

  Model model_;
  Filter filter_;
  std::vector<std::unique_ptr<Source>> sources_;
  std::vector<std::string> unreadable_;
  std::vector<std::string> duplicates_;
};

}  // namespace clprof::trace
