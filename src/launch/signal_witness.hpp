#pragma once

#include <sys/signalfd.h>
#include <sys/types.h>

#include <string>
#include <vector>

namespace clprof::launch {

// A signal does not say whether it was sent to us alone, or to our whole group or job, and so to the program
// as well. The witness is a process beside the program that nobody signals by its id: what it gets, the
// program got.
class SignalWitness {
 public:
  // All signals must be blocked. It shows `words` as its command line, so that a search by those finds all or
  // none.
  explicit SignalWitness(const std::vector<std::string>& words);
  ~SignalWitness();
  SignalWitness(const SignalWitness&) = delete;
  SignalWitness& operator=(const SignalWitness&) = delete;

  pid_t process() const { return process_; }
  bool also_got(const signalfd_siginfo& signal);

 private:
  int socket_ = -1;
  pid_t process_ = -1;
  uint32_t questions_ = 0;
};

}  // namespace clprof::launch
