#pragma once

#include "model/filter.hpp"
#include "model/input.hpp"

namespace clprof::model {

// The files of a run, before they are read.
struct OpenedInputs {
  std::vector<std::unique_ptr<Input>> readable;
  std::vector<std::string> unreadable;  // each as a message
  std::vector<std::string> duplicates;  // their paths
};

// One run: any number of inputs, on one time axis.
class Trace {
 public:
  Trace(OpenedInputs inputs, Filter filter, std::vector<std::string> skipped_packages);

  // Streams all that the filter keeps to each visitor. It can be called again.
  void read(const std::vector<Visitor*>& visitors);
  // The same for one input, by its place in `reports()`.
  void read_input(size_t input, const std::vector<Visitor*>& visitors);

  const Model& model() const { return model_; }
  Model& model() { return model_; }
  const Filter& filter() const { return filter_; }
  std::vector<const InputReport*> reports() const;
  const std::vector<std::string>& unreadable() const { return unreadable_; }
  const std::vector<std::string>& duplicates() const { return duplicates_; }
  // The time, within the filter's span, in which some process was being recorded. Work that a device finished
  // after its process was last seen, or its recording had ended, lengthens it to `last_end`.
  Time wall_time(Time last_end) const;
  // The same time, as spans in order that do not overlap.
  std::vector<std::pair<Time, Time>> recorded_spans(Time last_end) const;
  // The time, within the filter's span, in which this process was being recorded.
  Time wall_time_of(const Process& process, Time before = kNoTime) const;

 private:
  void align();

  Model model_;
  Filter filter_;
  std::vector<std::unique_ptr<Input>> inputs_;
  std::vector<std::string> unreadable_;
  std::vector<std::string> duplicates_;
};

}  // namespace clprof::model
