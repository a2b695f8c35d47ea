// The other end of clprof.h.
#include <vector>
#include "api/clprof.h"

#include "core/basics/per_thread.hpp"
#include "core/basics/spare_stack.hpp"
#include "core/lifecycle/lifecycle.hpp"
#include "core/session.hpp"
#include "core/window.hpp"
#include "nvtx/ranges.hpp"

namespace clprof::shim {
namespace {

struct PushedRanges : std::vector<uint64_t> {};

void answer_header(int request, const char* text) {
  if (request == CLPROF_ASK_START || request == CLPROF_ASK_STOP) {
    if (Session* const session = Session::get())
      window::follow_program(*session, request == CLPROF_ASK_START);
    return;
  }
  PushedRanges& pushed = PerThread<PushedRanges>::get();
  if (request == CLPROF_ASK_PUSH) {
    pushed.push_back(nvtx::begin_range("", nvtx::range_name(text)));
  } else if (!pushed.empty()) {
    nvtx::end_range(pushed.back());
    pushed.pop_back();
  }
}

}  // namespace

// Every program can call this without linking anything, from any language, which dlsym and weak symbols do
// not allow.
extern "C" [[gnu::visibility("default")]] long pathconf(const char* path, int name) noexcept {
  if (name >= CLPROF_ASK_START && name <= CLPROF_ASK_POP) {
    ensure_loaded();
    with_room([&] { guarded([&] { answer_header(name, path); }); });
    return 0;
  }
  static constinit std::atomic<void*> next = nullptr;
  if (!next) next = find_next("pathconf");
  return reinterpret_cast<decltype(&pathconf)>(next.load())(path, name);
}

}  // namespace clprof::shim
