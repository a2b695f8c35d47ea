#include "mpi/calls.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/basics/keep_errno.hpp"
#include "core/basics/spare_stack.hpp"
#include "core/processor/processor.hpp"
#include "mpi/groups.hpp"
#include "stacks/capture.hpp"

namespace clprof::shim::mpi {
namespace {

enum class Role : uint8_t { collective, timed, starts_mpi, frees_communicator };

struct Function {
  const char* name;
  Role role = Role::timed;
  size_t communicator = 0;  // which argument
};

constexpr Function collective(const char* name, size_t communicator) {
  return {name, Role::collective, communicator};
}

constexpr auto kFunctions = std::to_array<Function>({
    {"MPI_Init", Role::starts_mpi},
    {"MPI_Init_thread", Role::starts_mpi},
    {"MPI_Comm_free", Role::frees_communicator},
    {"MPI_Comm_disconnect", Role::frees_communicator},
    collective("MPI_Barrier", 0),
    collective("MPI_Bcast", 4),
    collective("MPI_Reduce", 6),
    collective("MPI_Allreduce", 5),
    collective("MPI_Reduce_scatter", 5),
    collective("MPI_Reduce_scatter_block", 5),
    collective("MPI_Scan", 5),
    collective("MPI_Exscan", 5),
    collective("MPI_Gather", 7),
    collective("MPI_Gatherv", 8),
    collective("MPI_Scatter", 7),
    collective("MPI_Scatterv", 8),
    collective("MPI_Allgather", 6),
    collective("MPI_Allgatherv", 7),
    collective("MPI_Alltoall", 6),
    collective("MPI_Alltoallv", 8),
    collective("MPI_Alltoallw", 8),
    {"MPI_Neighbor_allgather"},
    {"MPI_Neighbor_allgatherv"},
    {"MPI_Neighbor_alltoall"},
    {"MPI_Neighbor_alltoallv"},
    {"MPI_Neighbor_alltoallw"},
    {"MPI_Send"},
    {"MPI_Ssend"},
    {"MPI_Bsend"},
    {"MPI_Rsend"},
    {"MPI_Recv"},
    {"MPI_Mrecv"},
    {"MPI_Sendrecv"},
    {"MPI_Sendrecv_replace"},
    {"MPI_Probe"},
    {"MPI_Mprobe"},
    {"MPI_Wait"},
    {"MPI_Waitall"},
    {"MPI_Waitany"},
    {"MPI_Waitsome"},
    {"MPI_Win_fence"},
    {"MPI_Win_wait"},
});

// Fortran's bindings call the PMPI_ names, and those that end in _c take large counts.
constexpr size_t kNamesOfEach = 4, kWrappers = kFunctions.size() * kNamesOfEach;
constinit std::array<std::atomic<void*>, kWrappers> originals{};

// Each argument is a whole number or a pointer, and no function has more than these. So one type serves all,
// whichever MPI it is.
using Word = uintptr_t;
using Arguments = std::array<Word, 12>;
using Wrapper = int (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

// Another MPI profiler passes a call on under its other name.
class Outermost {
 public:
  Outermost() : is_it_(!std::exchange(is_in_call, true)) {}
  ~Outermost() { is_in_call = !is_it_; }
  Outermost(const Outermost&) = delete;
  Outermost& operator=(const Outermost&) = delete;
  explicit operator bool() const { return is_it_; }

 private:
  static constinit inline thread_local bool is_in_call = false;
  bool is_it_;
};

// It never opens a log, but it counts the collectives that come before one.
HostCall begin(const Function& function, const Arguments& arguments, const void* caller) {
  const KeepErrno keep_errno;
  log::CollectiveRecord record;
  if (function.role == Role::collective)
    guarded([&] { record = next_collective(arguments[function.communicator]); });
  ThreadLog* const log = Session::existing() ? ThreadLog::recording() : nullptr;
  if (!log) return {nullptr, {}};
  const uint32_t stack = stacks::capture(*log, caller, {.name = function.name, .is_command = false});
  record.call = log->new_id();
  if (record.number != 0) log->write(record);
  return {log,
          {.call = function.name, .name = function.name, .kind = Kind::communication, .stack = stack},
          record.call};
}

[[gnu::noinline]] int call(size_t wrapper, const Arguments& arguments, const void* caller) {
  const Function& function = kFunctions[wrapper / kNamesOfEach];
  void* const original = processor::load_after_patch(originals[wrapper]);
  const auto pass_on = [&] { return std::apply(reinterpret_cast<Wrapper>(original), arguments); };
  if (function.role == Role::frees_communicator) {
    forget_communicator(reinterpret_cast<const void*>(arguments[0]));
    return pass_on();
  }
  if (function.role == Role::starts_mpi) {
    const int error = pass_on();
    const KeepErrno keep_errno;
    if (error == 0) guarded([&] { begin_numbering(original); });
    return error;
  }
  const Outermost is_outermost;
  if (!is_outermost) return pass_on();
  std::optional<HostCall> timed;
  with_room([&] { timed = begin(function, arguments, caller); });
  const int error = pass_on();
  with_room([&] { timed->returned(error); });
  return error;
}

// Most callers give fewer arguments, and then the last are whatever lies on their stack.
template <size_t kIndex>
[[gnu::no_sanitize("address")]] int wrapper(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h,
                                            Word i, Word j, Word k, Word l) {
  return call(kIndex, {a, b, c, d, e, f, g, h, i, j, k, l}, __builtin_return_address(0));
}

template <size_t... kIndex>
constexpr std::array<Wrapper, kWrappers> all_wrappers(std::index_sequence<kIndex...>) {
  return {wrapper<kIndex>...};
}

}  // namespace

Redirection redirection_of(std::string_view name) {
  const bool is_profiling = name.starts_with("PMPI_"), is_large = name.ends_with("_c");
  if (!is_profiling && !name.starts_with("MPI_")) return {};
  name.remove_prefix(is_profiling ? 1 : 0);
  name.remove_suffix(is_large ? 2 : 0);
  const auto* const function = std::ranges::find(kFunctions, name, &Function::name);
  if (function == kFunctions.end()) return {};
  static constexpr auto kAll = all_wrappers(std::make_index_sequence<kWrappers>());
  const size_t index =
      (function - kFunctions.begin()) * kNamesOfEach + (is_profiling ? 2 : 0) + (is_large ? 1 : 0);
  return {reinterpret_cast<void*>(kAll[index]), &originals[index]};
}

}  // namespace clprof::shim::mpi
