// What a program tells its user on stderr, beside its results.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace clprof {

// Things to tell the user, each one line.
using Notices = std::vector<std::string>;

inline Notices joined(Notices first, const Notices& more) {
  first.insert(first.end(), more.begin(), more.end());
  return first;
}

// One line on stderr, made safe to display.
void notice(std::string_view message);
void tell(const Notices& notices);

inline constexpr int kFailed = 1, kBadUsage = 2;

// The exit status that `work` returns. If it throws, the user is told why.
int exit_status_of(const std::function<int()>& work);

}  // namespace clprof
