// What can be recorded on this machine, and how to mend what cannot.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

namespace clprof::doctor {

struct Finding {
  // A note is something absent that other things can stand in for.
  enum class State : uint8_t { ok, note, problem };

  State state;
  std::string topic;
  std::string text;
  std::string mend;
};

std::string_view to_string(Finding::State state);

struct Checkup {
  void ok(const std::string& topic, const std::string& text) {
    findings.push_back({Finding::State::ok, topic, text, ""});
  }
  void note(const std::string& topic, const std::string& text, const std::string& mend) {
    findings.push_back({Finding::State::note, topic, text, mend});
  }
  void problem(const std::string& topic, const std::string& text, const std::string& mend) {
    findings.push_back({Finding::State::problem, topic, text, mend});
  }

  // For each driver, in nanoseconds.
  uint64_t time_limit = 0;
  std::vector<Finding> findings;
  bool records_opencl = false;
  bool records_cuda = false;
};

// Each driver may take `time_limit` nanoseconds.
Checkup examine(uint64_t time_limit);

inline std::string variable_or(const char* name, const std::string& otherwise = "") {
  const char* const value = std::getenv(name);
  return value && *value ? value : otherwise;
}

// Its parts. Each returns whether programs of its API can be recorded.
bool examine_opencl(Checkup& checkup);
bool examine_cuda(Checkup& checkup);

}  // namespace clprof::doctor
