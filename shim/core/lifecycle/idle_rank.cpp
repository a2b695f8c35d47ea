#include "core/lifecycle/idle_rank.hpp"

#include <sys/resource.h>
#include <sys/stat.h>

#include "core/basics/clock.hpp"
#include "core/create_log.hpp"
#include "core/linking/libraries.hpp"
#include "core/options.hpp"
#include "core/process/launcher.hpp"
#include "core/process/process.hpp"
#include "core/thread/own_threads.hpp"
#include "log/descriptor.hpp"

namespace clprof::shim {
namespace {

bool has_children() {
  rusage usage{};
  return getrusage(RUSAGE_CHILDREN, &usage) == 0 && usage.ru_minflt != 0;
}

bool is_beside_a_recent_log() {
  // Ranks start at different times, and a file server has its own clock.
  constexpr uint64_t kSlack = 60 * kSecond;
  const auto since =
      static_cast<time_t>((now(CLOCK_REALTIME) - (now() - process_start_time()) - kSlack) / kSecond);
  const std::string path = log_path(options()), folder = path.substr(0, path.rfind('/') + 1);
  bool is_found = false;
  on_file_thread([&] {
    log::each_name_in(folder.c_str(), [&](int descriptor, const char* name) {
      struct stat status {};
      is_found = is_found || (std::string_view(name).ends_with(".clprof") &&
                              fstatat(descriptor, name, &status, 0) == 0 && status.st_mtime >= since);
    });
  });
  return is_found;
}

}  // namespace

// A wrapper script, and the commands that it runs, have the rank's variables too.
bool is_idle_rank() {
  const std::optional<Rank> rank = launcher_rank();
  if (!rank || rank->world_size < 2) return false;
  const bool is_the_rank =
      has_library({"libmpi", "libtorch_cpu"}) || (!has_children() && was_started_as(*rank));
  return is_the_rank && (has_library({"libOpenCL", "libcuda.so"}) || is_beside_a_recent_log());
}

}  // namespace clprof::shim
