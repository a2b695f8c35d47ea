#include "terminal/screen.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <sstream>

#include "support/file.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {
namespace {

// The alternate screen, the cursor, and wrapping at the margin.
constexpr const char* kTake = "\033[?1049h\033[?25l\033[?7l";
constexpr const char* kGiveBack = "\033[?7h\033[?25h\033[?1049l";

void send(const char* codes) {
  std::fputs(codes, stdout);
  std::fflush(stdout);
}

}  // namespace

bool Screen::is_possible() {
  const char* const kind = std::getenv("TERM");
  return isatty(STDOUT_FILENO) && kind && std::string_view(kind) != "dumb";
}

Screen::Screen() {
  sigset_t mask;
  sigemptyset(&mask);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH}) sigaddset(&mask, signal);
  signals_ = signalfd(-1, &mask, SFD_CLOEXEC);
  if (signals_ < 0) throw_system_error("the terminal", "watch for signals");
  sigprocmask(SIG_BLOCK, &mask, &old_mask_);
  take();
}

Screen::~Screen() {
  give_back();
  close(signals_);
  sigprocmask(SIG_SETMASK, &old_mask_, nullptr);
}

void Screen::take() {
  if (termios mode{}; tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &mode) == 0) {
    old_mode_ = mode;
    mode.c_lflag &= ~(ICANON | ECHO);
    tcsetattr(STDIN_FILENO, TCSANOW, &mode);
  }
  send(kTake);
}

void Screen::give_back() {
  send(kGiveBack);
  if (old_mode_) tcsetattr(STDIN_FILENO, TCSAFLUSH, &*old_mode_);
  old_mode_.reset();
}

size_t Screen::height() const {
  constexpr size_t kUsual = 24;
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row != 0 ? size.ws_row : kUsual;
}

void Screen::draw(const results::Text& text) const {
  std::string codes;
  std::istringstream lines(text.str());
  std::string line;
  for (size_t row = 1, rows = height(); row <= rows; ++row) {
    if (!std::getline(lines, line)) line.clear();
    codes += "\033[" + std::to_string(row) + "H\033[2K" + line;
  }
  print_unescaped(codes);
}

bool Screen::wait(std::chrono::nanoseconds time) {
  std::array<pollfd, 2> sources{{{signals_, POLLIN, 0}, {old_mode_ ? STDIN_FILENO : -1, POLLIN, 0}}};
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  const timespec limit{seconds.count(), (time - seconds).count()};
  if (ppoll(sources.data(), sources.size(), &limit, nullptr) <= 0) return true;
  if (sources[0].revents == 0) {
    char key = 0;
    return read(STDIN_FILENO, &key, 1) == 1 && key != 'q' && key != 'Q';
  }
  signalfd_siginfo signal{};
  if (read(signals_, &signal, sizeof signal) != sizeof signal) return false;
  if (signal.ssi_signo == SIGTSTP) {
    give_back();
    raise(SIGSTOP);
    take();
  }
  return signal.ssi_signo == SIGTSTP || signal.ssi_signo == SIGWINCH;
}

}  // namespace clprof::cli
