// What the CUDA programs share. Each is run as `PROGRAM SCENARIO`, and prints what it did.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

// Serves the runtime, the driver and CUPTI: in all three, zero is success.
#define CHECK(call) require_success(call, #call, __LINE__)
#define SCENARIO(function) \
  Scenario { #function, function }

// The runner reports a program that ends so as skipped.
constexpr int kUnsupported = 77;

inline void require_success(int status, const char* text, int line) {
  if (status == 0) return;
  std::fprintf(stderr, "line %d: %s gives error %d\n", line, text, status);
  std::_Exit(99);
}

// `what` is a kind of command, or a part of a kernel's name.
inline void count(const char* what, long number) { std::printf("count %s %ld\n", what, number); }
inline void figure(const char* what, double value) { std::printf("figure %s %f\n", what, value); }

struct Scenario {
  const char* name;
  void (*run)();
};

inline int run_scenario(char** argv, std::initializer_list<Scenario> scenarios) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  for (const Scenario& scenario : scenarios) {
    if (!argv[1] || std::strcmp(argv[1], scenario.name) != 0) continue;
    scenario.run();
    return 0;
  }
  for (const Scenario& scenario : scenarios) std::fprintf(stderr, "%s %s\n", argv[0], scenario.name);
  return 2;
}
