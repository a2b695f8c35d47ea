// What torch_npu's trace_view.json says in other ways than Kineto does.
//
// It has no launch calls and no correlation ids. A flow leads from a span of the host, such as "aclnnMm", to
// each task that this caused, and names both by their starts. So the spans are held here until all is read,
// and those at which a flow begins become the calls.
#pragma once

#include "input/imported/recent.hpp"
#include "input/kineto/json_records.hpp"
#include "support/external_sorter.hpp"

namespace clprof::input {

class AscendDialect {
 public:
  explicit AscendDialect(ImportedFile& file) : file_(file), input_(file.process()), texts_(file.texts()) {}

  // False unless the event is of a kind that only this dialect has. `times` are the event's.
  bool take(const JsonRecord& event, const Span& times);
  void take_flow(const JsonRecord& event, uint32_t thread);
  // For an operator of a trace that may be in this dialect. If it is not, `finish` adds that unchanged.
  void hold(const Span& span);
  bool is_spoken() const { return is_spoken_; }
  // Call once, after the last event.
  void finish();

 private:
  struct Place {
    Time start = kNoTime;
    uint64_t pid = 0;
    uint32_t thread = 0;

    bool operator==(const Place&) const = default;
  };
  struct Flow {
    Place launch;
    Place task;
  };
  struct Task {
    enum class Type : uint8_t { computes, copies, exchanges, controls, unknown };

    Work work;
    Place place;
    Place launch;
    int64_t connection = -1;  // the same for the tasks of one call of CANN's
    Type type = Type::unknown;
  };
  struct TaskStart {
    Time operator()(const Flow& flow) const { return flow.task.start; }
    // A collective comes before its parts.
    std::pair<Time, bool> operator()(const Task& task) const {
      return {task.place.start, task.type != Task::Type::exchanges};
    }
  };
  struct LaunchStart {
    Time operator()(const Task& task) const { return task.launch.start; }
  };
  class HostWalk;

  void take_task(const JsonRecord& event, const Span& times, Task task);
  void join_tasks_to_flows();
  void keep(Task task);
  void find_rank();

  ImportedFile& file_;
  ImportedInput& input_;
  Texts& texts_;
  ExternalSorter<Span, OuterFirst> spans_{8 << 20};
  ExternalSorter<Flow, TaskStart> flows_{2 << 20};
  ExternalSorter<Task, TaskStart> tasks_{8 << 20};
  ExternalSorter<Task, LaunchStart> launched_{8 << 20};
  Recent<std::string, Flow> half_flows_{1 << 16};  // by their ids
  std::set<uint32_t> torch_threads_;
  uint64_t unknown_tasks_ = 0;
  bool is_spoken_ = false;
  bool has_cann_calls_ = false;
  bool communicates_ = false;
};

// "[[3, 4], [], [[1], [2]]]" for torch_npu's "3,4;\r\n;\r\n1;2".
std::string sizes_as_list(std::string_view sizes);

}  // namespace clprof::input
