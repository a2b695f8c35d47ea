#include "model/trace.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "input/formats.hpp"
#include "support/error.hpp"

namespace clprof::trace {
namespace {

class Broadcast final : public Visitor {
 public:
  explicit Broadcast(std::initializer_list<Visitor*> visitors) : visitors_(visitors) {}
  void command(const Command& command) override {
    for (Visitor* visitor : visitors_) visitor->command(command);
  }
  void host_call(const HostCall& call) override {
    for (Visitor* visitor : visitors_) visitor->host_call(call);
  }
  void none_starts_before(Time time) override {
    if (!is_last_input) return;
    for (Visitor* visitor : visitors_) visitor->none_starts_before(time);
  }

  bool is_last_input = false;

 private:
  std::vector<Visitor*> visitors_;
};

using Sources = std::span<const std::unique_ptr<Source>>;

uint64_t work(Sources sources) {
  uint64_t total = 0;
  for (const auto& source : sources) total += source->work();
  return total;
}

void read_sources(Sources sources, std::initializer_list<Visitor*> visitors, const Filter& filter) {
  Broadcast broadcast(visitors);
  Visitor& all = visitors.size() == 1 && sources.size() == 1 ? **visitors.begin() : broadcast;
  FilteringVisitor filtered(filter, all);
  Progress progress("Reading", work(sources));
  for (const auto& source : sources) {
    broadcast.is_last_input = source == sources.back();
    source->read(filter.keeps_all() ? all : filtered, progress);
  }
}

}  // namespace

Trace::Trace(const std::vector<std::string>& paths, Filter filter, std::vector<std::string> skipped_packages)
    : filter_(std::move(filter)) {
  model_.skipped_packages = std::move(skipped_packages);
  open(paths);
  Progress progress("Scanning", work(sources_));
  for (const auto& source : sources_) source->survey(model_, progress);
  align();
}

void Trace::open(const std::vector<std::string>& paths) {
  std::set<uint64_t> seen;
  for (const std::string& path : paths) {
    try {
      auto source = open_source(path);
      if (seen.insert(source->identity()).second) {
        sources_.push_back(std::move(source));
      } else {
        duplicates_.push_back(path);
      }
    } catch (const Error& error) {
      unreadable_.emplace_back(error.what());
    }
  }
  if (!sources_.empty()) return;
  if (unreadable_.size() == 1) throw Error("{}", unreadable_.front());
  throw Error("none of the {} inputs can be read{}", paths.size(),
              paths.empty() ? "" : "; " + unreadable_.front());
}

// Processes of one boot share a steady clock, so the wall clock is needed only between machines.
void Trace::align() {
  std::map<std::string, uint64_t> wall_minus_host;
  std::vector<std::optional<uint64_t>> starts;
  uint64_t origin = UINT64_MAX;
  for (const auto& source : sources_) {
    const Epoch epoch = source->epoch();
    std::optional<uint64_t>& start = starts.emplace_back();
    if (epoch.wall_time == 0) continue;
    uint64_t offset = epoch.wall_time - epoch.host_time;
    // A container with its own time namespace shares the boot id, but not the clock.
    const uint64_t shared = wall_minus_host.try_emplace(epoch.boot_id, offset).first->second;
    constexpr uint64_t kSecond = 1'000'000'000;
    if (!epoch.boot_id.empty() && shared - offset + kSecond < 2 * kSecond) offset = shared;
    start = epoch.host_time + offset;
    origin = std::min(origin, *start);
  }
  for (size_t i = 0; i < sources_.size(); ++i) {
    sources_[i]->begin_at(
        static_cast<Time>(std::min<uint64_t>(starts[i].value_or(origin) - origin, kLongestRun)));
  }
}

void Trace::read(std::initializer_list<Visitor*> visitors) { read_sources(sources_, visitors, filter_); }

void Trace::read_input(size_t input, std::initializer_list<Visitor*> visitors) {
  read_sources({&sources_[input], 1}, visitors, filter_);
}

std::vector<const SourceReport*> Trace::reports() const {
  std::vector<const SourceReport*> all;
  all.reserve(sources_.size());
  for (const auto& source : sources_) all.push_back(&source->report());
  return all;
}

Time Trace::wall_time(Time last_activity) const {
  Time total = 0;
  for (const auto& [from, until] : recorded_spans(last_activity)) total += until - from;
  return total;
}

std::vector<std::pair<Time, Time>> Trace::recorded_spans(Time last_activity) const {
  std::vector<std::pair<Time, Time>> spans;
  for (const Process& process : model_.processes) {
    for (const auto& [from, until] : process.recorded) {
      if (filter_.keeps(process) && from != until)
        spans.emplace_back(from, until == kNoTime ? process.end : until);
    }
  }
  std::ranges::sort(spans);
  if (!spans.empty()) spans.back().second = std::max(spans.back().second, last_activity);
  std::vector<std::pair<Time, Time>> apart;
  Time counted_until = filter_.from;
  for (const auto& [from, until] : spans) {
    const Time end = std::min(until, filter_.until);
    if (const Time start = std::max(from, counted_until); start < end) apart.emplace_back(start, end);
    counted_until = std::max(counted_until, end);
  }
  return apart;
}

}  // namespace clprof::trace
