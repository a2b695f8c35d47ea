#include "launch/trials/interruption.hpp"

#include <array>
#include <csignal>

namespace clprof::launch {
namespace {

constexpr std::array kEndingSignals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};
std::array<struct sigaction, kEndingSignals.size()> usual_actions;
volatile std::sig_atomic_t noted_signal = 0;

void restore_usual_actions() {
  for (size_t i = 0; i < kEndingSignals.size(); ++i) sigaction(kEndingSignals[i], &usual_actions[i], nullptr);
}

}  // namespace

Interruption::Interruption() {
  noted_signal = 0;
  for (size_t i = 0; i < kEndingSignals.size(); ++i) sigaction(kEndingSignals[i], nullptr, &usual_actions[i]);
  for (size_t i = 0; i < kEndingSignals.size(); ++i) {
    // Under nohup, the commands must inherit that the signal is ignored.
    if (usual_actions[i].sa_handler != SIG_IGN) std::signal(kEndingSignals[i], note);
  }
}

Interruption::~Interruption() { restore_usual_actions(); }

void Interruption::note(int number) {
  noted_signal = number;
  restore_usual_actions();
}

int Interruption::signal() { return noted_signal; }

}  // namespace clprof::launch
