#include "log/write/fold.hpp"

#include <algorithm>
#include <utility>

namespace clprof::log {
namespace {

// The driver may report more commands of a call that it has reported on. A graph's can come much later.
constexpr size_t kAnsweredKept = 256, kAnsweredGraphsKept = 4096;
// Calls in flight. The driver may never report on some.
constexpr size_t kMostRemembered = 1 << 18;

}  // namespace

void Fold::define(const Entry& entry) {
  if (const auto process = entry.as<ProcessRecord>()) start_time_ = process->start_time;
  if (const auto window = entry.as<WindowRecord>(); window && window->is_open)
    window_openings_.push_back(window->time);
  const auto record = entry.as<SiteRecord>();
  if (!record) return;
  if (record->id >= sites_.size()) sites_.resize(record->id + 1);
  sites_[record->id] = {.bytes = record->shape.bytes,
                        .device = record->device,
                        .context = record->context,
                        .kind = record->kind,
                        .level = level_of(record->kind, record->to_memory),
                        .flags = record->flags,
                        .is_of_graph = record->graph != 0};
}

inline TotalsRecord& Fold::totals_of(uint32_t call_site, uint32_t described) {
  TotalsRecord*& known = site(described != 0 ? described : call_site).totals;
  if (!known || known->site != call_site || known->described != described) [[unlikely]]
    known = &totals_.try_emplace({call_site, described}, TotalsRecord{call_site, described}).first->second;
  return *known;
}

void Fold::add(const Entry& entry, uint64_t time) {
  time_ = std::max(time_, time);
  switch (entry.type) {
    case Entry::Type::call:
    case Entry::Type::call_entered: return begin(entry);
    case Entry::Type::completion: return entry.site != 0 ? report(entry) : complete(entry);
    case Entry::Type::tagged: return add_tagged(entry);
    case Entry::Type::call_returned:
      if (const auto call = calls_.find(entry.id); call != calls_.end() && call->second.end == 0) {
        call.value().end = std::max(entry.end, call->second.start);
        returned(entry.id, call.value(), entry.error);
      }
  }
}

inline void Fold::begin(const Entry& entry) {
  const Call call{entry.start, entry.type == Entry::Type::call ? entry.end : 0, entry.site, entry.thread,
                  entry.body.data() != nullptr};
  auto [place, is_new] = calls_.try_emplace(entry.id, call);
  if (!is_new) [[unlikely]] {  // one runtime call can make several driver calls under one id
    Call earlier = place->second;
    earlier.is_answered |= (site(earlier.site).flags & site_flag::kReportedByDriver) != 0;
    give_up(entry.id, earlier);
    place = calls_.emplace(entry.id, call).first;
  }
  if (call.has_shape) shapes_[entry.id] = entry.shape_or({});
  if (call.end != 0) returned(entry.id, place.value(), 0);
}

inline void Fold::returned(uint64_t id, Call& call, int32_t error) {
  const KnownSite& known = site(call.site);
  const bool made_command = is_command(known.kind) && error == 0;
  if (made_command && !(known.flags & site_flag::kUntimed)) return;
  TotalsRecord& totals = totals_of(call.site);
  totals.refused +=
      (is_command(known.kind) || known.kind == Kind::build) && error != 0 && error != kNoCommand;
  if (made_command) {
    ++totals.untimed;
    totals.bytes += bytes_of(id, call);
  }
  forget(id, call);
}

inline uint64_t Fold::bytes_of(uint64_t id, const Call& call) {
  return call.has_shape ? shapes_[id].bytes : site(call.site).bytes;
}

// A call's own time is added only now, since the reader sees the calls that are carried over.
inline void Fold::forget(uint64_t id, const Call& call) {
  TotalsRecord& totals = totals_of(call.site);
  totals.call_time += std::max(call.end, call.start) - call.start;
  if (call.has_shape) shapes_.erase(id);
  calls_.erase(id);
}

void Fold::give_up(uint64_t id, const Call& call) {
  const bool is_unfinished = is_command(site(call.site).kind) && !call.is_answered;
  totals_of(call.site).unfinished += is_unfinished;
  forget(id, call);
}

inline void Fold::count_times(TotalsRecord& totals, const DeviceTimes& times, uint64_t bytes) {
  if (!are_possible(times, time_ - start_time_)) return void(++totals.invalid);
  const uint64_t duration = times.end - times.start;
  totals.least = totals.timed++ == 0 ? duration : std::min(totals.least, duration);
  totals.most = std::max(totals.most, duration);
  totals.time += duration;
  if (site(totals.site).flags & site_flag::kSampled)
    totals.squares = std::bit_cast<uint64_t>(std::bit_cast<double>(totals.squares) +
                                             static_cast<double>(duration) * static_cast<double>(duration));
  totals.bytes += bytes;
}

inline void Fold::complete(const Entry& entry) {
  const auto found = calls_.find(entry.id);
  if (found == calls_.end() || !is_command(site(found->second.site).kind)) return void(++orphans_);
  const Call& call = found->second;
  count_times(totals_of(call.site), entry.times, bytes_of(entry.id, call));
  // A completion's own time may be well before the command's end.
  if (are_possible(entry.times, time_ - start_time_))
    last_work_end_ = std::max(last_work_end_, call.start + entry.times.end - first_stamp(entry.times));
  forget(entry.id, call);
}

void Fold::report(const Entry& entry) {
  const auto found = calls_.find(entry.id);
  Call* const call =
      found != calls_.end() && is_command(site(found->second.site).kind) ? &found.value() : nullptr;
  const KnownSite& described = site(entry.site);
  TotalsRecord& totals = totals_of(call ? call->site : 0, entry.site);
  if (described.flags & site_flag::kCutShort) {
    ++totals.unfinished;
  } else {
    count_times(totals, entry.times, entry.shape_or({.bytes = described.bytes}).bytes);
  }
  if (!call || std::exchange(call->is_answered, true)) return;
  std::deque<uint64_t>& answered = described.is_of_graph ? answered_graphs_ : answered_;
  answered.push_back(entry.id);
  if (answered.size() <= (described.is_of_graph ? kAnsweredGraphsKept : kAnsweredKept)) return;
  if (const auto old = calls_.find(answered.front()); old != calls_.end() && old->second.is_answered)
    forget(answered.front(), old->second);
  answered.pop_front();
}

void Fold::add_memory(const Entry& entry) {
  FoldedMemory::Live& allocations = memory_.allocations();
  const auto time = static_cast<int64_t>(entry.start);
  for (; !window_openings_.empty() && window_openings_.front() <= entry.start; window_openings_.pop_front())
    allocations.forget_tensors(time);
  if (entry.tag == Tag::allocation) {
    const KnownSite& known = site(entry.site);
    if (known.device != 0)
      allocations.allocate(time, entry.id, {entry.site, known.device, known.level}, entry.bytes,
                           known.context);
  } else if (const auto totals = entry.as<TensorTotalsRecord>()) {
    allocations.set_allocated(time, totals->device, totals->allocated);
    allocations.set_reserved(time, totals->device, totals->reserved);
  } else if (const auto end = entry.as<ContextEndRecord>()) {
    allocations.end_context(time, end->context);
  } else {
    allocations.release(time, entry.id, entry.tag == Tag::tensor_release);
  }
}

void Fold::add_tagged(const Entry& entry) {
  if (is_of_memory(entry.tag)) {
    add_memory(entry);
  } else if (const auto samples = entry.as<SamplesRecord>()) {
    add_samples(samples->changes);
  } else if (const auto failure = entry.as<FailureRecord>()) {
    const auto call = calls_.find(failure->id);
    if (call == calls_.end()) return void(++orphans_);
    ++totals_of(call->second.site).failed;
    forget(failure->id, call->second);
  }
}

void Fold::add_samples(std::string_view changes) {
  for (ByteReader in(changes); !in.empty();) {
    const uint64_t number = in.varint(), thread = number >> SamplesRecord::kCodeBits;
    const uint8_t code = number % (1 << SamplesRecord::kCodeBits);
    if (code < kThreadStates) sampled_[thread] = {code, in.varint()};
    if (code == SamplesRecord::kGone) sampled_.erase(thread);
  }
}

void Fold::write_samples(ChunkWriter& out) const {
  if (!sampled_.empty()) out.time(time_);
  for (const auto& [thread, state] : sampled_) {
    std::array<uint8_t, 2 * kMaxVarint> bytes{};
    const uint8_t* const end =
        put_varint(put_varint(bytes.data(), thread << SamplesRecord::kCodeBits | state.first), state.second);
    out.record(SamplesRecord{
        {reinterpret_cast<const char*>(bytes.data()), static_cast<size_t>(end - bytes.data())}});
  }
}

void Fold::write_calls(ChunkWriter& out, size_t most_calls) {
  std::vector<std::pair<uint64_t, uint64_t>> order;
  order.reserve(calls_.size());
  for (const auto& [id, call] : calls_) order.emplace_back(call.start, id);
  std::ranges::sort(order);
  std::map<uint32_t, TotalsRecord> unwritten;
  size_t left = order.size();
  uint32_t thread = 0;
  for (const auto& [start, id] : order) {
    const Call call = calls_.at(id);
    if (call.end != 0 && left > kMostRemembered) {
      --left;
      give_up(id, call);
      continue;
    }
    if (call.end != 0 && left > most_calls) {
      --left;
      TotalsRecord& totals = unwritten.try_emplace(call.site, TotalsRecord{call.site}).first->second;
      totals.unfinished += !call.is_answered;
      totals.call_time += call.end - start;
      continue;
    }
    if (std::exchange(thread, call.thread) != call.thread) out.set_thread(thread);
    const Shape* const shape = call.has_shape ? &shapes_[id] : nullptr;
    call.end != 0 ? out.call(id, call.site, shape, start, call.end)
                  : out.call_entered(id, call.site, shape, start);
    if (call.is_answered) out.record(AnsweredRecord{id});
  }
  for (const auto& [site, totals] : unwritten) out.record(totals);
}

void Fold::write(ChunkWriter& out, size_t most_calls) {
  memory_.write(out, time_);
  write_calls(out, most_calls);
  write_samples(out);
  for (const auto& [sites, totals] : totals_) out.record(totals);
}

}  // namespace clprof::log
