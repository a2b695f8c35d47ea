#pragma once

#include <span>

#include "model/filter.hpp"
#include "model/input.hpp"
#include "model/intervals.hpp"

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
  // after its process was last seen, or its recording had ended, lengthens it. So ask after the reading.
  IntervalSet recorded() const { return recorded_until(last_end_); }
  // The same, had the last work ended then.
  IntervalSet recorded_until(Time last_end) const;
  // The run's wall time, in every command.
  Time wall_time() const { return recorded().length(); }
  // The time, within the filter's span, in which this process was being recorded.
  Time wall_time_of(const Process& process, Time before = kNoTime) const;

 private:
  void align();
  void find_groups();
  void read_inputs(std::span<const std::unique_ptr<Input>> inputs, const std::vector<Visitor*>& visitors);

  Model model_;
  Filter filter_;
  std::vector<std::unique_ptr<Input>> inputs_;
  std::vector<std::string> unreadable_;
  std::vector<std::string> duplicates_;
  std::vector<const Input*> last_of_group_;
  Time last_end_ = 0;  // of the commands that have been read
};

}  // namespace clprof::model
