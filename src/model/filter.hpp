#pragma once

#include <vector>

#include "model/events.hpp"
#include "model/per_index.hpp"

namespace clprof::model {

// Which commands to keep: those that match some value of every list that is not empty.
struct Filter {
  std::vector<std::string> names;    // globs
  std::vector<std::string> modules;  // globs; those inside a matching one count too
  std::vector<Kind> kinds;
  std::vector<std::string> devices;  // ordinals, or globs of the name
  std::vector<uint32_t> ranks;
  Time from = 0;
  Time until = kNoTime;
  // The span is a block of the program: it holds the commands that were launched in it, whenever they ran.
  bool by_launch = false;
  bool wants_whole_job = false;  // the user named a folder or nothing, and did not pick logs

  bool keeps_all() const;
  // Whether it may keep only some of an operator's commands.
  bool splits_operators() const { return !names.empty() || !kinds.empty(); }
  bool keeps(const Process& process) const;
  // A device's work after this time does not count.
  Time work_until() const { return by_launch ? kNoTime : until; }
  // Totals cannot be cut, so they count only if all of their time is wanted.
  bool keeps_totals_of(const Process& process) const {
    return from <= process.start && until >= process.detail_from;
  }
};

// Passes on what the filter keeps. A command's time is its start or its launch, whichever the filter asks for
// and the command has. Name, module and kind apply only to commands. A dependency goes with the command that
// waited. A wait or a message goes by its process and time alone, so it may name what is left out. A sample
// is cut to the filter's times. Memory that was allocated before them is still held in them.
class FilteringVisitor final : public Visitor {
 public:
  FilteringVisitor(const Filter& filter, Visitor& next) : filter_(filter), next_(next) {}

  void command(const Command& command) override;
  void host_call(const HostCall& call) override;
  bool wants_waits() const override { return next_.wants_waits(); }
  void wait(const Wait& wait) override;
  void message(const Message& message) override;
  void dependency(const Dependency& dependency) override;
  void host_sample(const HostSample& sample) override;
  void collective(const Collective& collective) override;
  void memory(const MemoryChange& change) override;
  void overwritten(const Overwritten& totals) override;
  void none_starts_before(Time time) override { next_.none_starts_before(time); }

 private:
  bool spans(Time time) const;
  bool keeps(const Site& site, Time time);
  bool keeps_work(const Site& site, Time launched, Time start);

  const Filter& filter_;
  Visitor& next_;
  PerIndex<bool> kept_sites_;
  PerIndex<bool> kept_devices_;
};

}  // namespace clprof::model
