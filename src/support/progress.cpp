#include "support/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

namespace clprof {

using namespace std::chrono_literals;

Progress::Progress(std::string stage, uint64_t total)
    : stage_(std::move(stage)),
      total_(std::max<uint64_t>(total, 1)),
      next_look_(isatty(STDERR_FILENO) ? 0 : UINT64_MAX),
      next_draw_(std::chrono::steady_clock::now() + 200ms) {}

Progress::~Progress() {
  if (drawn_) std::fputs("\r\033[K", stderr);
}

void Progress::look_at_clock() {
  next_look_ = done_ + total_ / 1000;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_draw_) return;
  next_draw_ = now + 100ms;
  drawn_ = true;
  constexpr size_t kWidth = 20;
  const double share = std::min(1.0, static_cast<double>(done_) / total_);
  const std::string bar(static_cast<size_t>(share * kWidth), '#');
  std::fputs(fmt::format("\r{} [{:<{}}] {:3.0f}%\033[K", stage_, bar, kWidth, share * 100).c_str(), stderr);
}

}  // namespace clprof
