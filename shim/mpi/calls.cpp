#include "mpi/calls.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/basics/keep_errno.hpp"
#include "core/basics/per_thread.hpp"
#include "core/basics/spare_stack.hpp"
#include "core/diagnostics.hpp"
#include "core/processor/processor.hpp"
#include "mpi/communicators.hpp"
#include "mpi/early_calls.hpp"
#include "mpi/requests.hpp"
#include "stacks/capture.hpp"

namespace clprof::shim::mpi {
namespace {

using Wrapper = int (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

struct Wrapped {
  std::atomic<void*> original = nullptr;
  Function function;
};
constexpr size_t kWrappers = 640;  // MPICH needs about 580
constinit std::array<Wrapped, kWrappers> wrapped{};
constinit std::atomic<bool> follows_all = false;

// MPI's calls of itself are not the program's.
class Outermost {
 public:
  explicit Outermost(const void* caller) : was_in_call_(std::exchange(is_in_call, true)) {
    const KeepErrno keep_errno;
    if (!was_in_call_) with_room([&] { guarded([&] { is_it_ = !is_inside_mpi(caller); }); });
  }
  ~Outermost() { is_in_call = was_in_call_; }
  Outermost(const Outermost&) = delete;
  Outermost& operator=(const Outermost&) = delete;
  explicit operator bool() const { return is_it_; }

 private:
  struct Callers : DigestMap<bool> {};

  // For calls from a function that we do not follow. The bindings for Fortran and C++ are in other libraries.
  static bool is_inside_mpi(const void* caller) {
    Callers& known = PerThread<Callers>::get();
    const uint64_t key = mix(reinterpret_cast<uintptr_t>(caller), unload_count() << 48);
    if (const bool* const verdict = known.find(key)) return *verdict;
    const LibraryPointer library = library_at(caller);
    return known.set(key, library && (name_starts_with(library->file_name(), {"mca_", "libmca_"}) ||
                                      library == library_at(wrapped[0].original)));
  }

  static constinit inline thread_local bool is_in_call = false;
  bool was_in_call_;
  bool is_it_ = false;
};

// What we do around one call. It never opens a log, but it counts what comes before one.
class Recording {
 public:
  void begin(Call& call, const void* caller) {
    const Function& function = call.function;
    ThreadLog* const log = Session::existing() ? ThreadLog::recording() : nullptr;
    const bool is_timed = log && function.is(kBlocks);
    const uint32_t stack =
        is_timed ? stacks::capture(*log, caller, {.name = function.name(), .is_command = false}) : 0;
    const uint64_t id = is_timed ? log->new_id() : 0;
    if (function.is(kBlocks) && function.is(kCollective)) number(call, log, id);
    if (mpi_) traffic_.emplace(*mpi_, log, id).before(call);
    if (is_timed) timed_.emplace(log, site_of(function.name(), stack), id);
    if (function.is(kBlocks) && !Session::existing()) early_start_ = now();
  }

  void end(const Call& call, const void* original, int error) const {
    if (error == 0 && traffic_) guarded([&] { traffic_->after(call); });
    if (timed_) timed_->returned(error);
    if (early_start_ != 0) keep_early_call(call.function.name(), early_start_);
    if (error != 0) return;
    const Function& function = call.function;
    if (function.is(kStartsMpi) && follows_all) learn_library(original);
    if (mpi_ && (function.has(Argument::new_communicator) || function.has(Argument::new_file) ||
                 function.has(Argument::new_window)))
      name_new_object(*mpi_, call);
  }

 private:
  void number(const Call& call, ThreadLog* log, uint64_t id) const {
    log::CollectiveRecord record = mpi_ ? next_collective(*mpi_, call) : log::CollectiveRecord();
    record.call = id;
    if (log && record.number != 0) log->write(record);
    if (static constinit std::atomic<bool> was_said = false; log && !mpi_ && !was_said.exchange(true))
      say(LogLevel::warn,
          "MPI's calls are timed, but not matched between ranks: that needs the ABI of Open MPI, MPICH or "
          "MPI 5, "
          "and libclprof.so loaded before MPI_Init");
  }

  const Library* mpi_ = library();
  std::optional<Traffic> traffic_;
  std::optional<HostCall> timed_;
  uint64_t early_start_ = 0;
};

void keeping_errno(auto&& work) {
  const KeepErrno keep_errno;
  with_room([&] { guarded(work); });
}

[[gnu::noinline]] int call(const Wrapped& target, const Arguments& arguments, const void* caller) {
  void* const original = processor::load_after_patch(target.original);
  Call call{target.function, arguments};
  const Outermost is_outermost(caller);
  Recording recording;
  keeping_errno([&] {
    if (is_outermost) recording.begin(call, caller);
    // A callback from inside MPI may free one too, and its handle is then reused.
    if (call.function.is(kFrees) && library()) forget_object(*library(), call);
  });
  const int error = std::apply(reinterpret_cast<Wrapper>(original), call.arguments);
  if (is_outermost) keeping_errno([&] { recording.end(call, original, error); });
  return error;
}

// Most callers give fewer arguments, and then the last are whatever lies on their stack.
template <size_t kIndex>
[[gnu::no_sanitize("address")]] int wrapper(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h,
                                            Word i, Word j, Word k, Word l) {
  return call(wrapped[kIndex], {a, b, c, d, e, f, g, h, i, j, k, l}, __builtin_return_address(0));
}

// Not a table, whose relocations every process would pay for.
template <size_t... kIndex>
void* wrapper_number(size_t index, std::index_sequence<kIndex...>) {
  Wrapper found = nullptr;
  (void)std::initializer_list<bool>{(index == kIndex && (found = wrapper<kIndex>))...};
  return reinterpret_cast<void*>(found);
}

}  // namespace

void* wrapper_of(const void* original) {
  const auto* const found =
      std::ranges::find(wrapped, original, [](const Wrapped& each) { return each.original.load(); });
  return wrapper_number(found - wrapped.begin(), std::make_index_sequence<kWrappers>());
}

void* wrap(void* original, const Function& function) {
  for (Wrapped& each : wrapped) {
    if (each.original && each.original != original) continue;
    if (!each.original) each.function = function, each.original = original;
    break;
  }
  return wrapper_of(original);
}

void note_all_followed() { follows_all = true; }
bool is_all_followed() { return follows_all; }

}  // namespace clprof::shim::mpi
