#pragma once

#include <memory>
#include <vector>

#include "model/events.hpp"
#include "support/progress.hpp"

namespace clprof::model {

struct ClockReport {
  const Device* device = nullptr;
  Time error = 0;  // negative if unknown
  double drift = 0;
  size_t pieces = 1;
  bool is_coarse = false;
};

// What an input says about itself.
struct InputReport {
  std::string path;
  std::string format;
  uint64_t file_size = 0;
  const Process* process = nullptr;
  bool is_imported = false;  // another profiler wrote it
  bool ended = true;
  int signal = 0;  // that killed it, if that is known
  std::optional<int> exit_status;
  // The wait status of the command that `clprof run` started, if that failed. It may be a wrapper's.
  int failure_of_run = 0;
  bool may_lack_its_tail = false;
  uint64_t dropped = 0;
  // Damage and losses, each as a phrase for the user. Any of them makes the run incomplete.
  std::vector<std::string> gaps;
  // Worth knowing, but no loss of commands.
  std::vector<std::string> notices;
  // What its profiler did not record, and what follows from that. Each completes "the file lacks".
  std::vector<std::string> lacks;
  std::vector<ClockReport> clocks;
};

// When an input began, to set it beside others.
struct Epoch {
  std::string boot_id;  // inputs with the same one share the host clock
  uint64_t host_time = 0;
  uint64_t wall_time = 0;  // zero if unknown
};

// One input, of any format.
class Input {
 public:
  virtual ~Input() = default;

  // The same for two copies of one recording.
  virtual uint64_t identity() const = 0;
  // How much `survey` and `read` each advance the progress.
  virtual uint64_t work() const = 0;
  // Adds processes, devices, queues and sites to the model, and completes the report.
  virtual void survey(Model& model, Progress& progress) = 0;
  virtual Epoch epoch() const = 0;
  // Sets where on the run's axis this input begins.
  virtual void begin_at(Time start) = 0;
  virtual void read(Visitor& visitor, Progress& progress) = 0;
  virtual const InputReport& report() const = 0;
};

}  // namespace clprof::model
