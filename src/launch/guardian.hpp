#pragma once

#include <sys/types.h>

#include <atomic>
#include <string>

namespace clprof::launch {

// A process that acts for us while we cannot. If we are killed, it kills all that we started. While we are
// stopped, it keeps us and the program in the same state. It has a session of its own, so no signal to our
// group reaches it.
class Guardian {
 public:
  Guardian();
  ~Guardian();
  Guardian(const Guardian&) = delete;
  Guardian& operator=(const Guardian&) = delete;

  // A process that has inherited one of these ids is ours, whoever its parent has become.
  std::string new_run_id();
  // Zeros once the program has gone.
  void watch(pid_t program, pid_t witness);
  // Whether we are about to stop because the program has.
  void note_stop(bool is_with_program);
  pid_t process() const { return process_; }

  // Sends the signal, unless it is zero, to all that we started, and gives them a moment to end.
  void ask_all_to_end(int signal) const;
  // The same, and then kills those that are left.
  void end_all(int signal) const;

 private:
  struct Shared {
    std::atomic<pid_t> program, witness;
    std::atomic<bool> is_stopped_with_program;
  };

  [[noreturn]] void serve(pid_t tool) const;
  void follow_stop(pid_t tool, pid_t program) const;
  void kill_all() const;

  std::string id_prefix_;
  unsigned runs_ = 0;
  Shared* shared_ = nullptr;
  pid_t process_ = -1;
};

}  // namespace clprof::launch
