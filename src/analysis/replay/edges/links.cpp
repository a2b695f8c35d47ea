#include "analysis/replay/edges/links.hpp"

#include <cstring>

#include "analysis/replay/tape.hpp"

namespace clprof::analysis {
namespace {

using log::MessageKind;
using model::Collective;
using model::kNoTime;
using model::Message;

constexpr bool kPost = true, kReceive = false;

bool share_a_clock(const model::Process& one, const model::Process& other) {
  return !one.host.empty() && one.host == other.host;
}

bool sends(const Message& message) { return message.kind < MessageKind::receive; }

// The same at both ends of a message, and for all parts of a collective.
struct Envelope {
  std::tuple<uint64_t, int32_t, int32_t, int64_t> operator()(const Message& each) const {
    if (each.kind == MessageKind::collective) return {each.communicator, 0, 0, each.number};
    return {each.communicator, sends(each) ? each.rank : each.peer, sends(each) ? each.peer : each.rank,
            each.tag};
  }
};

// Messages with one envelope arrive in order. A receive with a wildcard has no number, but the logs begin at
// different times, so its send may be missing.
std::strong_ordering compare_ends(const Message& sent, const Message& received) {
  if (const auto order = Envelope()(sent) <=> Envelope()(received); std::is_neq(order)) return order;
  if (sent.number != 0 && received.number != 0) return sent.number <=> received.number;
  return share_a_clock(*sent.process, *received.process) && sent.start > received.end
             ? std::strong_ordering::greater
             : std::strong_ordering::equal;
}

}  // namespace

bool holds_all(const Collective& collective) {
  const std::string& name = collective.operation ? *collective.operation : *collective.site->name;
  if (name.starts_with("MPI_Neighbor_") || name.starts_with("MPI_File_")) return false;
  return std::ranges::any_of(std::array{"barrier", "all", "reduce_scatter", "reducescatter", "comm_split"},
                             [&](const char* part) { return strcasestr(name.c_str(), part) != nullptr; });
}

// These have no number, but the ranks leave them together.
void Links::host_call(const model::HostCall& call) {
  if (call.site->kind != model::Kind::communication || call.end == kNoTime) return;
  const std::string& name = *call.site->name;
  if (name == "MPI_Init" || name == "MPI_Init_thread" || name == "MPI_Finalize")
    unnumbered_[name == "MPI_Finalize"].push_back({call.site->process, call.thread, call.start, call.end});
}

Links::Part Links::part_of(const Collective& each) {
  const bool is_kernel = log::is_command(each.site->kind);
  return {each.site->process, each.thread, each.start, each.end,
          !is_kernel ? kNoTime : std::min(each.launched, each.launched == kNoTime ? each.start : kNoTime)};
}

Links::Part Links::part_of(const Message& each) {
  return {each.process, each.thread,
          each.start,   each.ended_in != 0 ? each.end : kNoTime,
          kNoTime,      each.waited_from > each.start ? each.waited_from : kNoTime};
}

void Links::add(const Part& part, Link link, bool is_post) {
  link.is_post = is_post;
  const bool is_kernel = part.launched != kNoTime;
  link.process = part.process;
  link.thread = part.thread;
  link.command = is_kernel ? part.came : kNoTime;
  link.time = is_kernel ? part.launched - 1 : link.is_post ? part.came : std::max(part.left - 1, part.came);
  link.port = ports_ % Edge::kMostLabels;
  links_.add(link);
}

// Two machines' clocks differ by more than many waits last, but ranks that leave together can be lined up by
// that.
void Links::meet(std::span<const Part> parts, const std::function<void(size_t, Time)>& on_wait) {
  if (parts.size() < 2 || parts.size() > UINT16_MAX) return;
  const auto by_clock = std::ranges::max_element(parts, {}, &Part::came);
  const bool goes_by_end = std::ranges::any_of(parts, [&](const Part& each) {
    return !share_a_clock(*each.process, *parts[0].process) || each.left < by_clock->came;
  });
  const auto came = [&](const Part& each) { return each.came - (goes_by_end ? each.left : 0); };
  const auto [first, last] = std::ranges::minmax_element(parts, {}, came);
  for (const Part& each : parts) {
    const Time wait = came(*last) - came(each);
    const Link link{.met = each.came + wait,
                    .skew = each.came + wait - last->came,
                    .waited = &each == &*last ? came(*last) - came(*first) : 0,
                    .last = static_cast<uint32_t>(last->process->index),
                    .parts = static_cast<uint16_t>(parts.size())};
    add(each, link, kPost);
    add(each, link, kReceive);
    if (on_wait) on_wait(&each - parts.data(), wait);
  }
  ++ports_;
}

void Links::follow(const Part& waiting, const Part& awaited) {
  if (waiting.left == kNoTime || waiting.process == awaited.process) return;
  const Time met = std::min(awaited.came, waiting.left);
  const Link link{.met = met,
                  .waited = std::max<Time>(met - waiting.waits_from(), 0),
                  .last = static_cast<uint32_t>(awaited.process->index)};
  add(awaited, link, kPost);
  Link received = link;
  received.skew = met - awaited.came;
  add(waiting, received, kReceive);
  ++ports_;
}

// Many MPIs move a large message only while both ranks are in one of their calls. So a wait that ended soon
// after the peer's began was for that.
void Links::follow_progress(const Part& waiting, const Part& peer) {
  if (peer.waited_from == kNoTime || waiting.left == kNoTime || peer.waited_from >= waiting.left ||
      peer.waited_from - waiting.waits_from() <= waiting.left - peer.waited_from)
    return;
  follow(waiting, {peer.process, peer.thread, peer.waited_from});
}

// In a collective with a root, a rank waited for the last one to come before it left.
void Links::match_collective(std::span<Collective> all, const OnWait& on_wait) {
  std::ranges::stable_sort(all, {}, &Collective::start);
  const auto report = [&](size_t part, Time wait) {
    if (on_wait && wait > 0) on_wait(all[part], wait);
  };
  std::vector<Part> parts;
  for (const Collective& each : all) parts.push_back(part_of(each));
  if (holds_all(all.front())) return meet(parts, report);
  for (const Part& each : parts) {
    const Part& last = each.last_to_come(parts);
    report(&each - parts.data(), last.came - each.came);
    // One that came later than all the others may still have needed the one before it.
    follow(each, &last != &each || &each == parts.data() ? last : *(&each - 1));
  }
}

void Links::match_messages(model::Timeline& timeline) {
  constexpr size_t kMemory = 2 << 20;
  ExternalSorter<Message, Envelope> sent(kMemory), received(kMemory), collectives(kMemory);
  timeline.play<model::kMessages>("Matching messages", [&](const Message& each) {
    if (each.kind == MessageKind::collective) return collectives.add(each);
    if (each.peer >= 0 && each.kind <= MessageKind::receive) (sends(each) ? sent : received).add(each);
  });

  auto sending = sent.read(), receiving = received.read();
  while (sending.item() && receiving.item()) {
    const auto order = compare_ends(*sending.item(), *receiving.item());
    if (std::is_eq(order)) {
      const Part from = part_of(*sending.item()), to = part_of(*receiving.item());
      follow(to, from);
      follow_progress(to, from);
      follow_progress(from, to);
      // A large message is not sent until it is asked for.
      if (sending.item()->kind == MessageKind::synchronous_send ||
          (from.came < to.came && to.came < from.left))
        follow(from, to);
    }
    if (std::is_lteq(order)) sending.advance();
    if (std::is_gteq(order)) receiving.advance();
  }

  // The log does not say which collective a request is, so each part follows the last that came in time.
  std::vector<Part> parts;
  for (auto cursor = collectives.read(); cursor.item();) {
    const Message first = *cursor.item();
    for (parts.clear(); cursor.item() && Envelope()(*cursor.item()) == Envelope()(first); cursor.advance())
      if (first.number != 0) parts.push_back(part_of(*cursor.item()));
    std::ranges::sort(parts, {}, &Part::came);
    if (parts.empty()) continue;
    const Part& last_to_wait = *std::ranges::max_element(
        parts, {}, [](const Part& each) { return each.waited_from != kNoTime ? each.waited_from : 0; });
    for (const Part& each : parts) {
      follow(each, each.last_to_come(parts));
      follow_progress(each, last_to_wait);
    }
  }
}

void Links::match(model::Timeline& timeline, const OnWait& on_wait) {
  timeline.each_meeting([&](std::span<Collective> all) { match_collective(all, on_wait); });
  match_messages(timeline);
  // A folder may hold several jobs that ran one after another.
  for (std::vector<Part>& calls : unnumbered_) {
    std::ranges::sort(calls, {}, &Part::came);
    for (auto job = calls.begin(); job != calls.end();) {
      const auto next =
          std::find_if(job + 1, calls.end(), [&](const Part& each) { return each.came > job->left; });
      meet({job, next}, {});
      job = next;
    }
  }
}

void Links::chain(std::vector<const model::Process*> processes) {
  std::ranges::sort(processes, {}, &model::Process::end);
  for (const model::Process* each : processes) {
    const auto later = std::ranges::lower_bound(processes, each->start, {}, &model::Process::end);
    if (later == processes.begin() || each->rank) continue;
    const model::Process& earlier = **std::prev(later);
    Link link{.met = earlier.end, .last = static_cast<uint32_t>(earlier.index), .is_of_process = true};
    add({&earlier, earlier.pid, earlier.end}, link, kPost);
    add({each, each->pid, -1, -1}, link, kReceive);
    ++ports_;
  }
}

}  // namespace clprof::analysis
