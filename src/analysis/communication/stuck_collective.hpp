#pragma once

#include "model/events.hpp"

namespace clprof::analysis {

// A collective that some ranks entered and never left.
struct StuckCollective {
  struct Absent {
    uint32_t rank = 0;
    std::string source;  // "file:line", or empty
    std::string text;    // "was blocked in load at /src/solver.py:12"
  };

  const model::Site* site = nullptr;
  uint64_t number = 0;
  uint64_t last_number = 0;  // above `number` if it may be any up to this one
  uint64_t replay = 0;       // if it is in a graph
  bool is_numbered_among_all_to_alls = false;
  uint32_t ranks = 0;  // in its group; zero if unknown
  std::vector<uint32_t> inside;
  std::vector<Absent> absent;  // of the group's ranks that have a log
};

}  // namespace clprof::analysis
