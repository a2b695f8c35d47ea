#pragma once

#include <termios.h>

#include <chrono>
#include <csignal>
#include <optional>

#include "results/views/text.hpp"

namespace clprof::cli {

// Takes over the terminal to redraw it, and gives it back as it was, also on a signal.
class Screen {
 public:
  static bool is_possible();

  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  size_t height() const;
  // Lines past the height are left out.
  void draw(const results::Text& text) const;
  // Returns early if the screen must be drawn again. False if the user wants to leave.
  bool wait(std::chrono::nanoseconds time);

 private:
  void take();
  void give_back();

  sigset_t old_mask_{};
  int signals_ = -1;
  std::optional<termios> old_mode_;  // none if the keys are not ours to read
};

}  // namespace clprof::cli
