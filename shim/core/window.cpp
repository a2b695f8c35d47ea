#include "core/window.hpp"

#include "core/basics/clock.hpp"
#include "core/basics/per_process.hpp"
#include "core/diagnostics.hpp"
#include "core/lifecycle/lifecycle.hpp"
#include "core/options.hpp"
#include "core/process/process.hpp"
#include "core/session.hpp"

namespace clprof::shim::window {

CLPROF_PER_PROCESS std::atomic<bool> is_closed = false;

namespace {

constexpr uint64_t kNever = UINT64_MAX;

// An instant that is `kNever` while its bytes are zero.
class Alarm {
 public:
  uint64_t time() const { return ~inverse_; }
  // Returns the time that it had.
  uint64_t set(uint64_t time) { return ~inverse_.exchange(~time); }

 private:
  std::atomic<uint64_t> inverse_ = 0;
};

struct State {
  std::mutex mutex;
  bool is_limited = false;
  bool by_api = false;
  std::optional<uint64_t> duration;
  Alarm opens_at;
  Alarm ends_at;  // for good
  std::atomic<bool> has_ended = false;
  std::atomic<uint64_t> opened_at = 0;
  std::atomic<uint64_t> closed_at = 0;
};
CLPROF_PER_PROCESS State state;

void change(Session& session, bool open, uint64_t time) {
  if (open && now() < state.ends_at.time()) {
    for (const Backend* backend : backends()) backend->before_window();
  }
  std::unique_lock lock(state.mutex);
  if (open == is_open() || (open && state.has_ended)) return;
  if (open && state.opened_at == 0 && state.duration) state.ends_at.set(time + *state.duration);
  (open ? state.opened_at : state.closed_at) = time;
  session.note(log::WindowRecord{time, open});
  is_closed = !open;
  lock.unlock();
  if (open && Session::existing()) tell_backends();
}

}  // namespace

bool is_limited() { return state.is_limited; }
uint64_t opened_at() { return state.opened_at; }
uint64_t closed_at() { return state.closed_at; }

void set_up(Session& session) {
  const settings::Settings& settings = options();
  state.by_api = settings.starts_by_api;
  state.duration = settings.duration;
  state.is_limited = state.by_api || settings.delay != 0 || state.duration;
  if (!state.is_limited) return;
  is_closed = true;
  session.note(log::WindowRecord{process_start_time(), false});
  if (!state.by_api) state.opens_at.set(process_start_time() + settings.delay);
  follow_clock(session);
  if (state.has_ended)
    say(LogLevel::warn, "nothing is recorded: CLPROF_DURATION had passed by the first GPU call");
}

uint64_t next_change() {
  return std::min(state.opens_at.time(), state.has_ended ? kNever : state.ends_at.time());
}

void follow_clock(Session& session) {
  if (now() >= state.opens_at.time()) change(session, true, state.opens_at.set(kNever));
  if (now() >= state.ends_at.time() && !state.has_ended.exchange(true))
    change(session, false, state.ends_at.time());
}

void follow_program(Session& session, bool start) {
  if (state.by_api) change(session, start, now());
}

void tell_backends() {
  for (const Backend* backend : backends()) backend->when_recording();
}

void warn_if_never_opened() {
  if (!state.is_limited || state.opened_at != 0) return;
  say(LogLevel::warn,
      state.by_api ? "nothing was recorded: CLPROF_START is api, and the program never started recording"
                   : "nothing was recorded: the program ended before the delay of CLPROF_START");
}

}  // namespace clprof::shim::window
