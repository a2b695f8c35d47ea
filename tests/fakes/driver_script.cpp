// Reads the script from the environment, and keeps the device clock.
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "driver.hpp"

namespace fake {
namespace {

int64_t number(const char* variable) {
  const char* const text = std::getenv(variable);
  return text ? std::strtoll(text, nullptr, 10) : 0;
}

template <class Enum>
Enum choice(const char* variable, std::initializer_list<std::string_view> names) {
  const char* const text = std::getenv(variable);
  if (!text) return Enum{};
  for (const std::string_view& name : names) {
    if (name == text) return static_cast<Enum>(&name - names.begin());
  }
  std::fprintf(stderr, "fake driver: %s cannot be %s\n", variable, text);
  std::abort();
}

int64_t host_time() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

const int64_t kLoadTime = host_time();

}  // namespace

// The dispatch table is made from it, also at load.
[[gnu::init_priority(101)]] const Script script{
    .zero_cost = number("FAKE_CL_ZERO_COST") != 0,
    .offset_ns = number("FAKE_CL_OFFSET_NS"),
    .drift_ppm = number("FAKE_CL_DRIFT_PPM"),
    .longer_by_ns = number("FAKE_CL_LONGER_BY_NS"),
    .stuck = number("FAKE_CL_STUCK") != 0,
    .fault = choice<Fault>("FAKE_CL_FAULT", {"none", "end_before_start", "start_before_submit", "zeros",
                                             "unwritten", "refused"}),
    .callbacks = choice<Callbacks>("FAKE_CL_CALLBACKS", {"at_once", "late", "never"}),
    .shuts_down = number("FAKE_CL_SHUTS_DOWN") != 0,
    .spoils_errno = number("FAKE_CL_SPOILS_ERRNO") != 0,
    .counts_events = number("FAKE_CL_COUNTS_EVENTS") != 0,
    .refuses_profiling = number("FAKE_CL_REFUSES_PROFILING") != 0,
    .holds_back = number("FAKE_CL_HOLDS_BACK") != 0,
    .counts_questions = number("FAKE_CL_COUNTS_QUESTIONS") != 0,
    .frozen = number("FAKE_CL_FROZEN") != 0,
    .careless = number("FAKE_CL_CARELESS") != 0,
    .wants_device = number("FAKE_CL_WANTS_DEVICE") != 0,
};

std::atomic<bool> is_shut_down = false;

void die_of_late_call() {
  std::fputs("fake driver: called after its exit handler\n", stderr);
  std::abort();
}

uint64_t device_time() {
  const int64_t time = host_time();
  return time + script.offset_ns + (time - kLoadTime) * script.drift_ppm / 1'000'000;
}

}  // namespace fake
