#include "launch/signal_witness.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <fstream>
#include <list>

#include "launch/processes.hpp"
#include "support/file.hpp"

namespace clprof::launch {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// Slurm and systemd signal a job's processes one after another.
constexpr auto kGrace = 50ms;
constexpr auto kMemory = 2s;

struct Message {
  uint32_t question = 0;
  uint32_t signal = 0;
  uint32_t sender = 0;
  bool was_seen = false;
};

bool is_readable(int descriptor, Clock::time_point deadline) {
  pollfd wanted{descriptor, POLLIN};
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  return poll(&wanted, 1, static_cast<int>(std::max(left, 0ms).count())) > 0;
}

void show_as(const std::vector<std::string>& words) {
  prctl(PR_SET_NAME, "signal witness");
  std::ifstream own("/proc/self/cmdline");
  const auto room = static_cast<size_t>(std::distance(std::istreambuf_iterator<char>(own), {}));
  std::string text = fmt::format("{}", fmt::join(words, " "));
  text.resize(room);
  if (room != 0) text.copy(program_invocation_name, room - 1);
}

class Witness {
 public:
  explicit Witness(int socket) : socket_(socket) {
    sigset_t all;
    sigfillset(&all);
    signals_ = signalfd(-1, &all, SFD_NONBLOCK);
  }

  [[noreturn]] void serve() {
    for (;;) {
      std::array wanted{pollfd{socket_, POLLIN}, pollfd{signals_, POLLIN}};
      poll(wanted.data(), wanted.size(), -1);
      take_signals();
      if (wanted[0].revents == 0) continue;
      Message message;
      if (recv(socket_, &message, sizeof message, 0) != sizeof message) _exit(0);
      for (const auto deadline = Clock::now() + kGrace;
           !(message.was_seen = forget(message)) && is_readable(signals_, deadline);)
        take_signals();
      send(socket_, &message, sizeof message, MSG_NOSIGNAL);
    }
  }

 private:
  struct Seen {
    uint32_t signal, sender;
    Clock::time_point time;
  };

  void take_signals() {
    std::erase_if(seen_, [](const Seen& each) { return Clock::now() > each.time + kMemory; });
    for (signalfd_siginfo info{}; read(signals_, &info, sizeof info) == sizeof info;)
      seen_.push_back({info.ssi_signo, info.ssi_pid, Clock::now()});
  }

  bool forget(const Message& asked) {
    const auto found = std::ranges::find_if(
        seen_, [&](const Seen& each) { return each.signal == asked.signal && each.sender == asked.sender; });
    return found != seen_.end() && (seen_.erase(found), true);
  }

  int socket_;
  int signals_ = -1;
  std::list<Seen> seen_;
};

}  // namespace

SignalWitness::SignalWitness(const std::vector<std::string>& words) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0 || (process_ = fork()) < 0)
    throw_system_error(words[0], "run");
  close(ends[process_ == 0 ? 0 : 1]);
  socket_ = ends[0];
  if (process_ != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // it may be stopped then
  show_as(words);
  Witness(ends[1]).serve();
}

SignalWitness::~SignalWitness() {
  kill(process_, SIGKILL);
  waitpid(process_, nullptr, 0);
  close(socket_);
}

bool SignalWitness::also_got(const signalfd_siginfo& signal) {
  // It stops with the group, which may then be continued through us alone.
  if (is_stopped(process_)) kill(process_, SIGCONT);
  Message message{.question = ++questions_, .signal = signal.ssi_signo, .sender = signal.ssi_pid};
  if (send(socket_, &message, sizeof message, MSG_NOSIGNAL) != sizeof message) return false;
  const auto deadline = Clock::now() + kMemory;
  while (is_readable(socket_, deadline) && recv(socket_, &message, sizeof message, 0) == sizeof message) {
    if (message.question == questions_) return message.was_seen;
  }
  return false;
}

}  // namespace clprof::launch
