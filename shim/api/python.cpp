// What the Python package calls.
#include <dlfcn.h>

#include <algorithm>
#include <utility>

#include "core/basics/per_process.hpp"
#include "core/lifecycle/lifecycle.hpp"
#include "core/lifecycle/on_demand.hpp"
#include "core/process/process.hpp"
#include "core/thread/own_time.hpp"
#include "core/thread/thread_log.hpp"
#include "nvtx/ranges.hpp"

namespace clprof::shim {
namespace {

constexpr uint64_t kLongestCatchUp = 30 * kSecond;

// A moment between two stretches of work. src/python/clprof/_library.py has the same fields.
struct Edge {
  uint64_t time = 0;  // since the start of the run
  uint64_t commands = 0;
  const char* log = nullptr;
  const char* problem = nullptr;
};

struct Blocks {
  std::mutex mutex;
  const Session* session = nullptr;  // another one means that there has been a fork
  uint64_t open = 0;
  bool have_opened_window = false;
};
CLPROF_PER_PROCESS Lazy<Blocks> blocks;

// The device's clock is fitted to the host's with a small error, so no command may lie near the edge.
Edge edge_after_work(Session& session) {
  const OwnTime own_time("clprof: waiting for the device");
  Edge edge{.log = session.path().c_str()};
  const uint64_t deadline = now() + kLongestCatchUp;
  for (const Backend* backend : backends()) edge.commands += backend->catch_up(deadline);
  sleep_for(kMillisecond / 10);
  edge.time = now() - process_start_time();
  return edge;
}

Edge begin_block() {
  wake_up();
  Session* const session = Session::get();
  if (session && !session->file().is_created()) session->flush();
  if (!session || !session->is_recording())
    return {.problem =
                "the log cannot be written; see the message before this one, and set CLPROF_OUTPUT to a "
                "folder with room"};
  Blocks& all = blocks.get();
  const std::lock_guard lock(all.mutex);
  if (std::exchange(all.session, session) != session) all.open = 0;
  if (all.open == 0) all.have_opened_window = !window::is_open();
  window::follow_program(*session, true);
  if (!window::is_open())
    return {.problem = "recording is off now, by CLPROF_START or CLPROF_DURATION; unset them"};
  ++all.open;
  return edge_after_work(*session);
}

Edge end_block() {
  Session* const session = Session::existing();
  Blocks& all = blocks.get();
  if (!session || all.session != session) return {};
  const std::lock_guard lock(all.mutex);
  const Edge edge = edge_after_work(*session);
  if (--all.open == 0 && all.have_opened_window) window::follow_program(*session, false);
  session->flush();
  return edge;
}

Edge guarded_edge(Edge (*work)()) {
  Edge edge{.problem = "memory has run out"};
  guarded([&] { edge = work(); });
  return edge;
}

bool is_opencl_driver(const std::string& path) {
  if (name_starts_with(path, {"libOpenCL"})) return false;
  const void* const entry = find_in(path, "clGetExtensionFunctionAddress");
  return entry && !is_ours(entry) && path == library_of(entry);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void clprof_begin_block(void* edge) { *static_cast<Edge*>(edge) = guarded_edge(begin_block); }
void clprof_end_block(void* edge) { *static_cast<Edge*>(edge) = guarded_edge(end_block); }

uint64_t clprof_begin_range(const char* name) {
  uint64_t id = 0;
  guarded([&] { id = nvtx::begin_range("", nvtx::range_name(name)); });
  return id;
}

void clprof_end_range(uint64_t id) {
  guarded([&] { nvtx::end_range(id); });
}

// A loader reads its list of layers once, when it loads its drivers.
bool clprof_has_opencl_started() {
  bool has_started = false;
  guarded([&] { has_started = std::ranges::any_of(loaded_libraries(), is_opencl_driver); });
  dlerror();
  return has_started;
}
}
#pragma GCC visibility pop

}  // namespace clprof::shim
