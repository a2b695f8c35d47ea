#pragma once

#include "model/trace.hpp"
#include "support/notice.hpp"

namespace clprof::analysis {

// What other profilers' files do not record, each as a sentence.
std::vector<std::string> lacks_of(const model::Trace& trace);

// "exited with status 1", or "was ended by SIGTERM". Empty unless the process is known to have failed.
std::string failure_of(const model::InputReport& report);
// "CL_BUILD_PROGRAM_FAILURE", or the number.
std::string build_error_name(const model::HostCall& build);

// Counts what became of each command, and joins that to what the inputs say that they lack.
class Completeness final : public model::Visitor {
 public:
  static constexpr size_t kMaxListed = 1000;

  explicit Completeness(const model::Trace& trace);

  void command(const model::Command& command) override;
  void host_call(const model::HostCall& call) override;
  void overwritten(const model::Overwritten& totals) override;

  uint64_t count(model::Status status) const { return counts_[static_cast<size_t>(status)]; }
  uint64_t launched() const;
  // Timed, but by events around the launch.
  uint64_t coarse() const { return coarse_; }
  // Untimed, because sampling left them out.
  uint64_t sampled_out() const { return sampled_out_; }
  // Of those launched, the ones that are only in totals. All logs have their detail from this time on.
  uint64_t overwritten() const { return overwritten_; }
  model::Time detail_from() const { return detail_from_; }
  uint64_t dropped() const { return dropped_; }
  // Enqueues that the driver refused. They made no command.
  uint64_t rejected() const { return rejected_; }
  // Calls that were to build, compile or link a program, and failed. Then the first of them.
  uint64_t build_failures() const { return build_failures_; }
  const std::vector<model::HostCall>& failed_builds() const { return failed_builds_; }
  // The first of the unfinished commands, of the failed ones, and of the calls that never returned.
  const std::vector<model::Command>& in_flight() const { return in_flight_; }
  const std::vector<model::Command>& failures() const { return failures_; }
  const std::vector<model::HostCall>& open_calls() const { return open_calls_; }

  // No rank is missing, every process ended in order, and every command has valid times or is known to have
  // none.
  bool is_complete() const;
  // How the program failed, such as "the program exited with status 1", or empty. The recording of a program
  // that failed can be complete.
  const std::string& failure() const { return failure_; }
  // One line for the user.
  std::string verdict() const;
  // What is wrong with the inputs themselves, each naming its file or ranks.
  const std::vector<std::string>& problems() const { return problems_; }
  // Those, and all else that the user should know about the inputs.
  Notices notices() const;
  // The same with the verdict if it is bad, for output that has no place for one.
  Notices notices_with_verdict() const;

 private:
  void note_detail(const model::Trace& trace);

  std::array<uint64_t, 5> counts_{};
  uint64_t coarse_ = 0;
  uint64_t sampled_out_ = 0;
  uint64_t overwritten_ = 0;
  model::Time detail_from_ = 0;
  uint64_t dropped_ = 0;
  uint64_t rejected_ = 0;
  uint64_t build_failures_ = 0;
  uint64_t missing_ranks_ = 0;
  size_t inputs_ = 0;
  size_t unended_ = 0;
  size_t flawed_ = 0;
  std::vector<model::Command> in_flight_;
  std::vector<model::Command> failures_;
  std::vector<model::HostCall> open_calls_;
  std::vector<model::HostCall> failed_builds_;
  std::string failure_;
  std::vector<std::string> problems_;
  Notices notices_;
  bool is_filtered_;
};

}  // namespace clprof::analysis
