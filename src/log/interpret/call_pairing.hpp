// Pairs each call in a log with its return and its completions.
#pragma once

#include <tsl/robin_map.h>

#include <deque>
#include <map>
#include <utility>

#include "log/checkpoint_records.hpp"
#include "log/chunk_decoder.hpp"

namespace clprof::log {

// What became of a call's command.
enum class Outcome : uint8_t { completed, failed, unfinished, untimed };

struct PairedCall {
  bool is_command = false;
  uint8_t flags = 0;  // its site's
  bool has_returned = false;
  bool is_answered = false;  // the driver has reported a command of it
};

// It holds only the calls in flight, each as a `Call`, and tells its client
//   `entered(call, entry)`, which fills in the call, with `is_command` and `flags`,
//   `returned(call, end, error)`,
//   `settled(call, outcome, times)`, of a command that the call's own site describes, and
//   `reported(entry, call, is_first)`, of one that the driver describes. The call is null if it is not known.
template <std::derived_from<PairedCall> Call, class Client>
class CallPairing {
 public:
  // The driver may report more commands of a call some buffers later, so this many answered calls are kept.
  static constexpr size_t kAnsweredKept = 16384;
  // No more entries than this wait for their call or its return.
  static constexpr size_t kMostEarly = 1 << 18;

  explicit CallPairing(Client& client) : client_(client) {}

  // False if the entry is about no call.
  bool add(const Entry& entry) { return pair(entry, early_.size() < kMostEarly); }

  // A live log is read in rounds, and another writer's record of a call can come rounds before the call.
  // From now on, such a record waits for it. One that describes its own command waits for only one round.
  void expect_late_calls() { has_late_calls_ = true; }
  // After the last round, nothing waits any longer.
  void end_round(bool is_last) {
    for (auto each = early_.begin(); each != early_.end();) {
      const Entry& entry = each->second.get();
      const bool stands_alone = entry.type == Entry::Type::completion && entry.site != 0;
      const bool is_due =
          is_last || (stands_alone && !find(each->first) && std::exchange(each->second.is_overdue, true));
      is_due ? void(pair(early_.extract(each++).mapped().get(), false)) : void(++each);
    }
  }

  // Stops waiting for a call's command.
  void give_up(uint64_t id) {
    if (Call* const call = find(id); call && call->is_command && !call->is_answered)
      client_.settled(*call, Outcome::unfinished, {});
    calls_.erase(id);
  }
  void clear() { calls_ = decltype(calls_)(); }

  // The pointer holds until the next entry.
  Call* find(uint64_t id) {
    const auto found = calls_.find(id);
    return found != calls_.end() ? &found.value() : nullptr;
  }
  const auto& calls() const { return calls_; }
  // The oldest first. Some may have gone.
  const std::deque<uint64_t>& answered() const { return answered_; }
  void each_early(auto&& visit) const {
    for (const auto& [id, early] : early_) visit(early.get());
  }
  // Completions whose call is not in the log.
  uint64_t orphans() const { return orphans_; }

 private:
  struct Early : KeptEntry {
    using KeptEntry::KeptEntry;
    bool is_overdue = false;
  };

  bool pair(const Entry& entry, bool can_wait) {
    switch (entry.type) {
      case Entry::Type::call:
      case Entry::Type::call_entered: enter(entry); break;
      case Entry::Type::call_returned:
        if (Call* const call = find_or_wait(entry.id, entry, can_wait); call && !call->has_returned)
          leave(entry.id, *call, entry.end, entry.error);
        break;
      case Entry::Type::completion:
        entry.site != 0 ? report(entry, can_wait) : settle(entry.id, Outcome::completed, entry, can_wait);
        break;
      case Entry::Type::tagged: return pair_tagged(entry, can_wait);
    }
    return true;
  }

  [[gnu::noinline]] bool pair_tagged(const Entry& entry, bool can_wait) {
    if (const auto failure = entry.as<FailureRecord>()) {
      settle(failure->id, Outcome::failed, entry, can_wait);
    } else if (const auto answered = entry.as<AnsweredRecord>()) {
      if (Call* const call = find(answered->call)) note_answer(answered->call, *call);
    } else {
      return false;
    }
    return true;
  }

  Call* find_or_wait(uint64_t id, const Entry& entry, bool can_wait) {
    Call* const call = find(id);
    if (!call && can_wait && has_late_calls_) [[unlikely]]
      keep_early(id, entry);
    return call;
  }

  [[gnu::noinline]] void keep_early(uint64_t id, const Entry& entry) { early_.emplace(id, entry); }

  [[gnu::noinline]] void pair_early(uint64_t id) {
    decltype(early_) due;
    for (auto [each, last] = early_.equal_range(id); each != last;) due.insert(early_.extract(each++));
    for (const auto& [same_id, early] : due) add(early.get());
  }

  void enter(const Entry& entry) {
    Call& call = calls_[entry.id];
    // One runtime call can make several driver calls under one id, and their commands all follow.
    if (call.is_command && !(call.flags & site_flag::kReportedByDriver))
      client_.settled(call, Outcome::unfinished, {});
    call.has_returned = call.is_answered = false;
    client_.entered(call, entry);
    if (entry.type == Entry::Type::call) return leave(entry.id, call, entry.end, 0);
    if (!early_.empty()) pair_early(entry.id);
  }

  void leave(uint64_t id, Call& call, uint64_t end, int32_t error) {
    call.has_returned = true;
    client_.returned(call, end, error);
    const bool made_command = call.is_command && error == 0, is_untimed = call.flags & site_flag::kUntimed;
    if (made_command && is_untimed) client_.settled(call, Outcome::untimed, {});
    if (!early_.empty()) pair_early(id);
    if (!made_command || is_untimed) calls_.erase(id);
  }

  void settle(uint64_t id, Outcome outcome, const Entry& entry, bool can_wait) {
    const Call* const call = find_or_wait(id, entry, can_wait);
    if (!call || !call->is_command) {
      orphans_ += call || !can_wait || !has_late_calls_;
      return;
    }
    client_.settled(*call, outcome, outcome == Outcome::completed ? entry.times : kNoTimes);
    calls_.erase(id);
  }

  // The driver can report a command before its call has returned.
  [[gnu::noinline]] void report(const Entry& entry, bool can_wait) {
    Call* call = find(entry.id);
    if (can_wait && (call ? call->is_command && !call->has_returned : has_late_calls_))
      return keep_early(entry.id, entry);
    if (call && !call->is_command) call = nullptr;
    client_.reported(entry, call, call && note_answer(entry.id, *call));
    for (; answered_.size() > kAnsweredKept; answered_.pop_front()) {
      if (const Call* const old = find(answered_.front()); old && old->is_answered)
        calls_.erase(answered_.front());
    }
  }

  // True for its first.
  bool note_answer(uint64_t id, Call& call) {
    if (std::exchange(call.is_answered, true)) return false;
    answered_.push_back(id);
    return true;
  }

  static constexpr DeviceTimes kNoTimes{};

  Client& client_;
  tsl::robin_map<uint64_t, Call, MixedHash> calls_;
  std::deque<uint64_t> answered_;
  std::multimap<uint64_t, Early> early_;
  bool has_late_calls_ = false;
  uint64_t orphans_ = 0;
};

}  // namespace clprof::log
