#include "model/model.hpp"

#include <algorithm>
#include <tuple>

#include "model/events.hpp"

namespace clprof::model {
namespace {

struct KindWords {
  Kind kind;
  std::string_view word;
  std::string_view name;
};

constexpr auto kKinds = std::to_array<KindWords>({
    {Kind::other, "other", "other command"},
    {Kind::kernel, "kernel", "unknown kernel"},
    {Kind::copy_h2d, "copy_h2d", "copy host to device"},
    {Kind::copy_d2h, "copy_d2h", "copy device to host"},
    {Kind::copy_d2d, "copy_d2d", "copy device to device"},
    {Kind::copy_h2h, "copy_h2h", "copy host to host"},
    {Kind::copy_p2p, "copy_p2p", "copy peer to peer"},
    {Kind::fill, "fill", "fill memory"},
    {Kind::map, "map", "map memory"},
    {Kind::unmap, "unmap", "unmap memory"},
    {Kind::migrate, "migrate", "migrate memory"},
    {Kind::marker, "marker", "marker"},
    {Kind::sync, "sync", "wait"},
    {Kind::build, "build", "build"},
    {Kind::allocation, "allocation", "allocation"},
    {Kind::range, "range", "unnamed"},
    {Kind::mark, "mark", "unnamed"},
    {Kind::profiler, "profiler", "clprof"},
    {Kind::signal, "signal", "signal"},
    {Kind::communication, "communication", "communication"},
    {Kind::host_stack, "host_stack", "unnamed"},
    {Kind::other_call, "call", "call"},
});

// A kind from a later version reads as "other".
const KindWords& words_for(Kind kind) {
  const auto* found = std::ranges::find(kKinds, kind, &KindWords::kind);
  return found != kKinds.end() ? *found : kKinds.front();
}

}  // namespace

const SourceFile::Line* Process::line_of(const Frame& frame) const {
  const auto file = source_files.find(frame.file);
  if (file == source_files.end()) return nullptr;
  const auto line = file->second.lines.find(frame.line);
  return line != file->second.lines.end() ? &line->second : nullptr;
}

std::string Process::title() const {
  constexpr size_t kLongestCommand = 200;
  const std::string shown = command.empty() ? "unknown" : command.substr(0, kLongestCommand);
  return rank ? "rank " + std::to_string(*rank) + ": " + shown : shown;
}

std::string Queue::numbered() const {
  return std::string(traits(device->api).queue) + " " + std::to_string(number);
}

std::string Device::label() const { return name + " (" + std::to_string(ordinal) + ")"; }

std::vector<std::string_view> TorchModule::levels() const {
  // The last part of a longer path holds all the rest.
  constexpr size_t kMostLevels = 64;
  std::vector<std::string_view> all{*model->name};
  for (std::string_view rest = *path; !rest.empty();) {
    const size_t dot = all.size() < kMostLevels ? std::min(rest.find('.'), rest.size()) : rest.size();
    all.push_back(rest.substr(0, dot));
    rest.remove_prefix(std::min(dot + 1, rest.size()));
  }
  return all;
}

std::string TorchModule::name() const {
  return path->empty() ? *model->name : model->shares_a_path ? *model->name + "." + *path : *path;
}

std::string TorchModule::title() const {
  return path->empty() ? *model->name : *path + " (" + *class_name + ")";
}

const Device& Model::add(Device device) {
  // Processes that see different sets of devices number them differently, so a UUID overrules the ordinal.
  const Device*& known = known_devices_[{device.host, device.api, device.name, device.uuid, device.rank,
                                         device.uuid.empty() ? device.ordinal : 0}];
  if (!known) known = &append(devices, std::move(device));
  return *known;
}

void Model::settle() {
  has_several_hosts_ = has_several_hosts();
  timing_ = timing();
}

bool Model::has_several_hosts() const {
  if (has_several_hosts_) return *has_several_hosts_;
  const auto first = std::ranges::find_if(processes, [](const Process& each) { return !each.host.empty(); });
  return std::any_of(first, processes.end(),
                     [&](const Process& each) { return !each.host.empty() && each.host != first->host; });
}

Timing Model::timing() const {
  if (timing_) return *timing_;
  return processes.empty() ? Timing::whole
                           : std::ranges::max_element(processes, {}, &Process::timing)->timing;
}

std::string Model::title_of(const Device& device) const {
  if (device.rank && processes.size() > 1)
    return "rank " + std::to_string(*device.rank) + ": " + device.label();
  return has_several_hosts() && !device.host.empty() ? device.host + ": " + device.label() : device.label();
}

std::string_view to_string(Kind kind) { return words_for(kind).word; }

std::string_view default_name(Kind kind) { return words_for(kind).name; }

std::optional<Kind> command_kind_named(std::string_view name) {
  const auto* found = std::ranges::find(kKinds, name, &KindWords::word);
  return found != kKinds.end() && log::is_command(found->kind) ? std::optional(found->kind) : std::nullopt;
}

std::string_view to_string(Status status) {
  static constexpr std::array<std::string_view, 5> kWords{"ok", "failed", "unfinished", "untimed", "invalid"};
  return kWords[static_cast<size_t>(status)];
}

std::string_view to_string(MemoryLevel level) {
  constexpr std::array<std::string_view, 4> kWords{"driver", "host", "tensors", "reserved"};
  return kWords[static_cast<size_t>(level)];
}

std::string_view to_string(ThreadState state) {
  static constexpr std::array<std::string_view, kThreadStates> kWords{
      "running", "waiting_for_gil", "collecting_garbage", "blocked", "waiting_for_processor", "stopped"};
  return kWords[static_cast<size_t>(state)];
}

std::string_view in_words(ThreadState state) {
  static constexpr std::array<std::string_view, kThreadStates> kWords{
      "running", "waiting for the GIL",     "collecting garbage",
      "blocked", "waiting for a processor", "stopped"};
  return kWords[static_cast<size_t>(state)];
}

std::string_view to_string(Api api) { return traits(api).word; }

}  // namespace clprof::model
