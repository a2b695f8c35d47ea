#include "mpi/communicators.hpp"

#include <map>
#include <numeric>
#include <optional>

#include "core/basics/per_process.hpp"
#include "core/thread/frame.hpp"

namespace clprof::shim::mpi {
namespace {

// A program may take a new tag for each message.
constexpr size_t kMostCountedTags = 1 << 14;

// A key is a digest of the members' ranks in the job, in any order.
struct Members {
  uint64_t own_key = 0, remote_key = 0;  // the second only between two groups
  uint32_t count = 0;                    // zero if some are not of this job
  int own_rank = 0;
  bool is_whole_job = false;

  uint64_t key() const { return is_whole_job ? 0 : (own_key + remote_key) >> 32 | 1; }
};

// A communicator, a file or a window.
struct Shared {
  Members members;
  uint64_t id = 0;
  bool is_numbered = false;  // only if we saw it made
  uint64_t blocking_collectives = 0, other_collectives = 0;
  std::map<uint64_t, uint64_t> offspring;  // how many it has had, by their members

  struct Direction {
    std::map<std::pair<int, int>, uint64_t> messages;  // by peer and tag
    bool is_counted = true;
  } sent, received;
};

using Key = std::pair<Argument, Handle>;
struct Objects {
  std::map<Key, Shared> all;
  std::map<uint64_t, uint64_t> orphans;  // as `offspring`, for those whose members have no parent in common
};
CLPROF_PER_PROCESS Lazy<Guarded<Objects>> objects;

// False if one is not of this job.
bool add_group(const Library& mpi, Handle group, uint64_t& key, uint32_t& count) {
  int size = 0;
  Handle world = 0;
  mpi.size_of_group(group, &size);
  std::vector<int> own(size), in_world(size);
  std::iota(own.begin(), own.end(), 0);
  mpi.group_of(mpi.world, &world);
  mpi.translate(group, size, own.data(), world, in_world.data());
  mpi.free_group(&group);
  mpi.free_group(&world);
  for (const int rank : in_world) key += mix(mix(kHashMultiplier, rank), 1);
  count += size;
  return std::ranges::all_of(in_world, [](int rank) { return rank >= 0; });
}

Members members_of(const Library& mpi, Handle communicator) {
  Members members;
  int is_between_groups = 0, world_size = 0;
  Handle group = 0;
  if (communicator == mpi.no_communicator || mpi.is_between_groups(communicator, &is_between_groups) != 0 ||
      mpi.rank_in(communicator, &members.own_rank) != 0 || mpi.size_of(mpi.world, &world_size) != 0)
    return {};
  // Open MPI takes long to translate many ranks.
  if (int size = 0; is_between_groups == 0 && mpi.size_of(communicator, &size) == 0 && size == world_size)
    return {.count = static_cast<uint32_t>(size), .own_rank = members.own_rank, .is_whole_job = true};
  bool is_of_job =
      mpi.group_of(communicator, &group) == 0 && add_group(mpi, group, members.own_key, members.count);
  if (is_between_groups != 0)
    is_of_job &= mpi.remote_group_of(communicator, &group) == 0 &&
                 add_group(mpi, group, members.remote_key, members.count);
  members.is_whole_job = is_of_job && members.count == static_cast<uint32_t>(world_size);
  if (!is_of_job) members.count = 0;
  return members;
}

Key key_at(const Library& mpi, Argument kind, Word address) {
  return {kind, kind == Argument::file ? *reinterpret_cast<const Handle*>(address) : mpi.handle_at(address)};
}

std::optional<Key> subject_of(const Library& mpi, const Call& call) {
  for (const Argument kind : {Argument::communicator, Argument::file, Argument::window}) {
    if (!call.function.has(kind)) continue;
    const Word argument = call.word(kind);
    if (!call.function.is(kFrees)) return key_at(mpi, kind, reinterpret_cast<Word>(&argument));
    if (argument != 0) return key_at(mpi, kind, argument);
  }
  return std::nullopt;
}

// Gives `work` the object that the call is on. MPI is never called under the lock.
void with_subject(const Library& mpi, const Call& call, auto&& work) {
  const std::optional<Key> key = subject_of(mpi, call);
  if (!key) return;
  auto& [mutex, state] = objects.get();
  std::unique_lock lock(mutex);
  auto known = state.all.find(*key);
  if (known == state.all.end()) {
    if (key->first != Argument::communicator) return;
    lock.unlock();
    const Members members = members_of(mpi, key->second);
    lock.lock();
    const bool is_world = key->second == mpi.world;
    known = state.all.try_emplace(*key, Shared{members, is_world ? 0 : members.key() + 1, is_world}).first;
  }
  work(known->second);
}

// After a wildcard or a persistent request, we no longer know how many have gone each way.
uint64_t count_message(Shared::Direction& direction, const log::MessageRecord& message) {
  if (message.peer == log::kNoRank) return 0;
  if (message.peer == log::kAnyOrUnknown || message.tag == log::kAnyOrUnknown || message.is_persistent)
    direction = {.is_counted = false};
  const std::pair way(message.peer, message.tag);
  const bool has_room = direction.messages.size() < kMostCountedTags || direction.messages.contains(way);
  return direction.is_counted && has_room ? ++direction.messages[way] : 0;
}

}  // namespace

log::CollectiveRecord next_collective(const Library& mpi, const Call& call) {
  log::CollectiveRecord record;
  with_subject(mpi, call, [&](Shared& subject) {
    if (!subject.is_numbered || subject.members.count < 2) return;
    record = {.group = subject.members.key(),
              .number = ++subject.blocking_collectives,
              .ranks = subject.members.count,
              .communicator = subject.id};
  });
  return record;
}

void number_message(const Library& mpi, const Call& call, log::MessageRecord& message) {
  using log::MessageKind;
  with_subject(mpi, call, [&](Shared& subject) {
    const Members& members = subject.members;
    const bool is_incoming = message.kind == MessageKind::receive || message.kind == MessageKind::probe;
    message.rank = members.own_rank;
    message.communicator = subject.id;
    if (message.kind == MessageKind::collective) {
      if (subject.is_numbered) message.number = ++subject.other_collectives;
      return;
    }
    // Both of two groups have a rank 0, so each direction has a name of its own.
    if (members.remote_key != 0)
      message.communicator = mix(subject.id, is_incoming ? members.remote_key : members.own_key);
    if (subject.is_numbered && message.kind != MessageKind::probe)
      message.number = count_message(is_incoming ? subject.received : subject.sent, message);
  });
}

void name_new_object(const Library& mpi, const Call& call) {
  const Function& function = call.function;
  const Key key = function.has(Argument::new_file)
                      ? key_at(mpi, Argument::file, call.word(Argument::new_file))
                  : function.has(Argument::new_window)
                      ? key_at(mpi, Argument::window, call.word(Argument::new_window))
                      : key_at(mpi, Argument::communicator, call.word(Argument::new_communicator));
  if (key == Key(Argument::communicator, mpi.no_communicator)) return;
  const bool has_own_members = key.first == Argument::communicator && !function.is(kDuplicates);
  Shared made{.members = has_own_members ? members_of(mpi, key.second) : Members()};
  // Threads may call MPI_Comm_create_group at once, with different tags.
  const auto name_after = [&](uint64_t parent, std::map<uint64_t, uint64_t>& siblings) {
    const uint64_t kind = mix(mix(kHashMultiplier + 1, made.members.key()),
                              function.has(Argument::tag) ? call.number(Argument::tag) + uint64_t{1} : 0);
    made.id = mix(mix(kind, parent), ++siblings[kind]);
  };
  bool has_parent = false;
  with_subject(mpi, call, [&](Shared& parent) {
    if (!has_own_members) made.members = parent.members;
    has_parent = made.members.remote_key == 0 || parent.members.remote_key != 0;
    if (!has_parent) return;
    name_after(parent.id, parent.offspring);
    made.is_numbered = parent.is_numbered;
  });
  auto& [mutex, state] = objects.get();
  const std::lock_guard lock(mutex);
  if (!has_parent) name_after(1, state.orphans);
  made.is_numbered = (made.is_numbered || !has_parent) && made.members.count != 0;
  state.all.insert_or_assign(key, std::move(made));
}

void forget_object(const Library& mpi, const Call& call) {
  const std::optional<Key> key = subject_of(mpi, call);
  auto& [mutex, state] = objects.get();
  const std::lock_guard lock(mutex);
  if (key) state.all.erase(*key);
}

}  // namespace clprof::shim::mpi
