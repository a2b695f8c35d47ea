#include "doctor/checkup.hpp"

#include "launch/preload.hpp"
#include "support/error.hpp"

namespace clprof::doctor {
namespace {

bool examine_library(Checkup& checkup) {
  try {
    checkup.ok("Library", launch::library_path());
    return true;
  } catch (const Error& error) {
    checkup.problem("Library", error.what(), "run tools/dev install");
    return false;
  }
}

}  // namespace

std::string_view to_string(Finding::State state) {
  return state == Finding::State::ok ? "ok" : state == Finding::State::note ? "note" : "problem";
}

Checkup examine(uint64_t time_limit) {
  Checkup checkup{.time_limit = time_limit};
  const bool has_library = examine_library(checkup);
  checkup.records_opencl = examine_opencl(checkup) && has_library;
  checkup.records_cuda = examine_cuda(checkup) && has_library;
  return checkup;
}

}  // namespace clprof::doctor
