#include "model/filter.hpp"

#include <algorithm>
#include <cmath>

#include "support/text.hpp"

namespace clprof::model {
namespace {

bool any_or_none(const auto& wanted, auto&& matches) {
  return wanted.empty() || std::ranges::any_of(wanted, matches);
}

bool keeps_device(const Filter& filter, const Device& device) {
  return any_or_none(filter.devices, [&](const std::string& wanted) {
    return wanted == std::to_string(device.ordinal) || wanted == device.label() ||
           matches_glob(wanted, device.name);
  });
}

bool keeps_site(const Filter& filter, const Site& site) {
  const auto is_in_module = [&](const std::string& glob) {
    const std::string name = site.module_name();
    return site.module && (matches_glob(glob, name) || matches_glob(glob + ".*", name) ||
                           matches_glob(glob, *site.module->model->name));
  };
  if (!filter.keeps(*site.process) || (site.queue && !keeps_device(filter, *site.queue->device)))
    return false;
  return !log::is_command(site.kind) ||
         (any_or_none(filter.modules, is_in_module) &&
          any_or_none(filter.kinds, [&](Kind kind) { return kind == site.kind; }) &&
          any_or_none(filter.names, [&](const std::string& glob) { return matches_glob(glob, *site.name); }));
}

}  // namespace

bool Filter::keeps_all() const {
  return names.empty() && modules.empty() && kinds.empty() && devices.empty() && ranks.empty() && from == 0 &&
         until == kNoTime;
}

bool Filter::keeps(const Process& process) const {
  return any_or_none(ranks, [&](uint32_t rank) { return process.rank == rank; });
}

bool FilteringVisitor::spans(Time time) const {
  return time >= filter_.from && (time < filter_.until || filter_.until == kNoTime);
}

bool FilteringVisitor::keeps(const Site& site, Time time) {
  return spans(time) && kept_sites_.get(site, [&] { return keeps_site(filter_, site); });
}

bool FilteringVisitor::keeps_work(const Site& site, Time launched, Time start) {
  return keeps(site, start == kNoTime || (filter_.by_launch && launched != kNoTime) ? launched : start);
}

void FilteringVisitor::command(const Command& command) {
  if (keeps_work(*command.site, command.call_start, command.start)) next_.command(command);
}

void FilteringVisitor::host_call(const HostCall& call) {
  if (keeps(*call.site, call.start)) next_.host_call(call);
}

void FilteringVisitor::wait(const Wait& wait) {
  if (spans(wait.time) && filter_.keeps(*wait.process)) next_.wait(wait);
}

void FilteringVisitor::message(const Message& message) {
  if (spans(message.start) && filter_.keeps(*message.process)) next_.message(message);
}

void FilteringVisitor::dependency(const Dependency& dependency) {
  const Dependency::Side& waiting = dependency.waiting;
  if (keeps_work(*waiting.site, waiting.launched, waiting.start)) next_.dependency(dependency);
}

void FilteringVisitor::host_sample(const HostSample& sample) {
  if (sample.end < filter_.from || sample.start >= filter_.until || !filter_.keeps(*sample.stack->process))
    return;
  HostSample cut = sample;
  for (Time* time : {&cut.start, &cut.still_until, &cut.end})
    *time = std::min(std::max(*time, filter_.from), filter_.until);
  cut.looks = static_cast<uint32_t>(std::llround(sample.looks_in(cut.end - cut.start)));
  cut.is_last |= sample.end >= filter_.until;
  next_.host_sample(cut);
}

void FilteringVisitor::collective(const Collective& collective) {
  if (keeps_work(*collective.site, collective.launched, collective.start)) next_.collective(collective);
}

void FilteringVisitor::overwritten(const Overwritten& totals) {
  if (filter_.keeps_totals_of(*totals.site->process) && keeps_site(filter_, *totals.site))
    next_.overwritten(totals);
}

void FilteringVisitor::memory(const MemoryChange& change) {
  if (change.time >= filter_.until || !filter_.keeps(*change.process) ||
      !kept_devices_.get(*change.device, [&] { return keeps_device(filter_, *change.device); }))
    return;
  if (change.cause == MemoryChange::Cause::overwritten && !filter_.keeps_totals_of(*change.process)) return;
  if (change.time >= filter_.from) return next_.memory(change);
  MemoryChange earlier = change;
  earlier.time = filter_.from;
  earlier.cause = MemoryChange::Cause::earlier;
  if (change.error == 0) next_.memory(earlier);
}

}  // namespace clprof::model
