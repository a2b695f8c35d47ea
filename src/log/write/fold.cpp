#include "log/write/fold.hpp"

#include <algorithm>
#include <utility>

namespace clprof::log {
namespace {

// A checkpoint has room only for the latest calls of which the driver may report more commands.
constexpr size_t kAnsweredCarried = 256, kAnsweredGraphsCarried = 4096;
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

[[gnu::flatten]] void Fold::add(const Entry& entry, uint64_t time) {
  time_ = std::max(time_, time);
  if (calls_.add(entry)) return;
  if (is_of_memory(entry.tag)) add_memory(entry);
  if (const auto samples = entry.as<SamplesRecord>()) add_samples(samples->changes);
}

inline void Fold::entered(Call& call, const Entry& entry) {
  const KnownSite& known = site(entry.site);
  call.is_command = is_command(known.kind);
  call.flags = known.flags;
  call.site = entry.site;
  call.thread = entry.thread;
  call.end = call.start = entry.start;
  call.shape = entry.own_shape();
}

inline void Fold::returned(Call& call, uint64_t end, int32_t error) {
  call.end = std::max(end, call.start);
  TotalsRecord& totals = totals_of(call.site);
  totals.call_time += call.end - call.start;
  totals.refused +=
      error != 0 && error != kNoCommand && (call.is_command || site(call.site).kind == Kind::build);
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

inline void Fold::settled(const Call& call, Outcome outcome, const DeviceTimes& times) {
  TotalsRecord& totals = totals_of(call.site);
  const uint64_t bytes = call.shape ? call.shape->bytes : site(call.site).bytes;
  switch (outcome) {
    case Outcome::failed: ++totals.failed; break;
    case Outcome::unfinished: ++totals.unfinished; break;
    case Outcome::untimed:
      ++totals.untimed;
      totals.bytes += bytes;
      break;
    case Outcome::completed:
      count_times(totals, times, bytes);
      // A completion's own time may be well before the command's end.
      if (are_possible(times, time_ - start_time_))
        last_work_end_ = std::max(last_work_end_, call.start + times.end - first_stamp(times));
  }
}

void Fold::reported(const Entry& entry, Call* call, bool) {
  const KnownSite& described = site(entry.site);
  if (call) call->is_of_graph = described.is_of_graph;
  TotalsRecord& totals = totals_of(call ? call->site : 0, entry.site);
  if (described.flags & site_flag::kCutShort) {
    ++totals.unfinished;
  } else {
    count_times(totals, entry.times, entry.shape_or({.bytes = described.bytes}).bytes);
  }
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

// The oldest first.
std::vector<uint64_t> Fold::calls_to_carry() {
  std::vector<std::pair<uint64_t, uint64_t>> order;
  for (const auto& [id, call] : calls_.calls()) {
    if (!call.is_answered) order.emplace_back(call.start, id);
  }
  size_t plain = 0, graphs = 0;
  for (auto id = calls_.answered().rbegin(); id != calls_.answered().rend(); ++id) {
    const Call* const call = calls_.find(*id);
    if (call && call->is_answered &&
        (call->is_of_graph ? ++graphs <= kAnsweredGraphsCarried : ++plain <= kAnsweredCarried))
      order.emplace_back(call->start, *id);
  }
  std::ranges::sort(order);
  order.erase(std::unique(order.begin(), order.end()), order.end());
  std::vector<uint64_t> ids;
  size_t left = order.size();
  for (const auto& [start, id] : order) {
    if (left > kMostRemembered && calls_.find(id)->has_returned) {
      --left;
      calls_.give_up(id);
    } else {
      ids.push_back(id);
    }
  }
  return ids;
}

void Fold::write_calls(ChunkWriter& out, std::span<const uint64_t> ids) {
  uint32_t thread = 0;
  for (const uint64_t id : ids) {
    const Call& call = *calls_.find(id);
    if (std::exchange(thread, call.thread) != call.thread) out.set_thread(thread);
    call.has_returned ? out.call(id, call.site, call.shape.get(), call.start, call.end)
                      : out.call_entered(id, call.site, call.shape.get(), call.start);
    if (call.is_answered) out.record(AnsweredRecord{id});
  }
  calls_.each_early([&](const Entry& entry) {
    out.completion(entry.id, entry.times, entry.site, entry.own_shape().get());
  });
}

void Fold::write(ChunkWriter& out, size_t most_calls) {
  std::vector<uint64_t> carried;
  // By site. The reader adds the time of the carried calls itself.
  std::map<uint32_t, uint64_t> carried_time, left_unfinished;
  const std::vector<uint64_t> ids = calls_to_carry();
  size_t left = ids.size();
  for (const uint64_t id : ids) {
    const Call& call = *calls_.find(id);
    if (call.has_returned && left > most_calls) {
      --left;
      left_unfinished[call.site] += !call.is_answered;
    } else {
      carried.push_back(id);
      carried_time[call.site] += call.end - call.start;
    }
  }
  memory_.write(out, time_);
  write_calls(out, carried);
  write_samples(out);
  for (auto [sites, totals] : totals_) {
    if (const auto time = carried_time.find(totals.site); totals.described == 0 && time != carried_time.end())
      totals.call_time -= time->second;
    out.record(totals);
  }
  for (const auto& [site, count] : left_unfinished)
    out.record(TotalsRecord{.site = site, .unfinished = count});
}

}  // namespace clprof::log
