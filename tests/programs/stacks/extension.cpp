// A C++ library for a Python host. Each function returns how many destructors ran, unless it says otherwise.
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <stdexcept>

#include "../program.hpp"

namespace {

std::atomic<int> destroyed;
std::atomic<int> stage;

struct Counted {
  ~Counted() { ++destroyed; }
};

void launch() {
  static const Device device;
  device.launch();
  device.finish();
}

void wait_for_stage(int wanted) {
  while (stage < wanted) usleep(1000);
}

[[noreturn]] void launch_and_throw() {
  const Counted counted;
  launch();
  throw std::runtime_error("expected");
}

int catching(void (*work)()) {
  destroyed = 0;
  try {
    work();
  } catch (const std::runtime_error&) {
    return destroyed;
  }
  return -1;
}

pthread_t start(void* (*work)(void*)) {
  destroyed = stage = 0;
  pthread_t thread;
  REQUIRE(pthread_create(&thread, nullptr, work, nullptr) == 0);
  return thread;
}

int join(pthread_t thread, const void* expected) {
  void* result = nullptr;
  REQUIRE(pthread_join(thread, &result) == 0 && result == expected);
  return destroyed;
}

}  // namespace

extern "C" {

int exception() { return catching(launch_and_throw); }

int exception_through_once() {
  return catching([] {
    std::once_flag once;
    std::call_once(once, launch_and_throw);
  });
}

int thread_exit() {
  const auto work = [](void*) -> void* {
    const Counted counted;
    launch();
    pthread_exit(&stage);
  };
  return join(start(work), &stage);
}

int cancellation() {
  const pthread_t thread = start([](void*) -> void* {
    const Counted counted;
    launch();
    stage = 1;
    for (;;) pause();
  });
  wait_for_stage(1);
  REQUIRE(pthread_cancel(thread) == 0);
  return join(thread, PTHREAD_CANCELED);
}

// A pair for two threads. The second keeps the GIL for all of the first's launch.
void launch_while_held() {
  stage = 1;
  wait_for_stage(2);
  launch();
  stage = 3;
}
void wait_for_launcher() { wait_for_stage(1); }
void hold_until_launched() {
  stage = 2;
  wait_for_stage(3);
}
}
