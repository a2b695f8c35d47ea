#include "input/imported/imported_input.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "input/formats.hpp"
#include "support/error.hpp"
#include "support/file.hpp"

namespace clprof::input {
namespace {

// A time past this, in the year 2001, is taken to count from the Unix epoch.
constexpr uint64_t kWallClockFrom = 1'000'000'000'000'000'000;
constexpr size_t kMaxSites = 1 << 20;

}  // namespace

ImportedInput::ImportedInput(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) throw_system_error(path, "open");
  identity_ = status.st_ino * 0x9e3779b97f4a7c15 + status.st_dev;
  report_ = {.path = path, .file_size = static_cast<uint64_t>(status.st_size)};
}

void ImportedInput::use_model(Model& model) {
  model_ = &model;
  names_.emplace(model, path());
  report_.process = process_ = &model.add(Process{.recorded = {{0, kNoTime}}});
  report_.clocks.clear();
  queues_.clear();
  sites_.clear();
}

void ImportedInput::check() {
  Model scratch;
  use_model(scratch);
  parse();
  origin_ = std::min(origin_, latest_);
  model_ = nullptr;
  names_.reset();
}

void ImportedInput::survey(Model& model, Progress& progress) {
  use_model(model);
  parse();
  process_->start_wall_time = origin_ >= kWallClockFrom ? origin_ : 0;
  process_->end = on_axis(latest_);
  progress.advance(work());
}

void ImportedInput::begin_at(Time start) {
  process_->recorded.front().first = process_->start = start;
  process_->end += start;
}

void ImportedInput::read(Visitor& visitor, Progress& progress) {
  visitor_ = &visitor;
  commands_ = 0;
  parse();
  visitor_ = nullptr;
  progress.advance(work());
}

const Queue& ImportedInput::queue(Device device, uint32_t context, uint32_t stream) {
  if (device.name.empty()) device.name = "unknown device";
  const Device& known = model_->add(std::move(device));
  const Queue*& queue = queues_[{known.index, context, stream}];
  if (queue) return *queue;
  if (std::ranges::count(report_.clocks, &known, &ClockReport::device) == 0)
    report_.clocks.push_back({&known});
  if (report_.clocks.size() > kMaxDevices)
    throw Error("{}: has over {} devices, which is too many", path(), kMaxDevices);
  return *(queue = &model_->add(
               Queue{.process = process_, .device = &known, .number = stream, .context = context}));
}

const Site& ImportedInput::site(Site wanted, const std::string& symbol, const std::string& call) {
  wanted.symbol = model_->intern(symbol.empty() ? std::string(default_name(wanted.kind)) : symbol);
  wanted.call = model_->intern(call);
  const std::array<uint32_t, 8> rest{static_cast<uint32_t>(wanted.kind),
                                     wanted.static_shared,
                                     wanted.registers,
                                     wanted.graph,
                                     static_cast<uint32_t>(wanted.from_memory),
                                     static_cast<uint32_t>(wanted.to_memory),
                                     wanted.blocking,
                                     wanted.call_number};
  const Site*& site = sites_[{wanted.symbol, wanted.call, wanted.queue, rest}];
  if (site) return *site;
  if (sites_.size() > kMaxSites)
    throw Error("{}: has over {} different kernels and streams, which is too many", path(), kMaxSites);
  wanted.process = process_;
  wanted.name = names_->demangled(wanted.symbol);
  wanted.communicates = wanted.kind == Kind::kernel && is_nccl_kernel(*wanted.name);
  return *(site = &model_->add(wanted));
}

Time ImportedInput::on_axis(uint64_t time) {
  origin_ = std::min(origin_, time);
  latest_ = std::max(latest_, time);
  return process_->start + static_cast<Time>(std::min<uint64_t>(time - origin_, kLongestRun));
}

void ImportedInput::emit(Command command, uint64_t start, uint64_t end) {
  command.id = ++commands_;
  for (Time* time : {&command.call_start, &command.call_end}) {
    if (*time != kNoTime) *time = on_axis(*time);
  }
  if (start == 0 || end < start || end - start > kLongestRun) {
    command.status = Status::invalid;
  } else {
    command.start = on_axis(start);
    command.duration = static_cast<Time>(end - start);
    on_axis(end);
  }
  if (visitor_) visitor_->command(command);
}

void ImportedInput::emit(HostCall call, uint64_t start, uint64_t end) {
  call.start = on_axis(start);
  call.end = on_axis(std::max(start, end));
  if (visitor_) visitor_->host_call(call);
}

void ImportedInput::note(std::vector<std::string>& list, const std::string& text) {
  if (std::ranges::count(list, text) == 0) list.push_back(text);
}

Kind copy_kind_from_cupti(int64_t kind) {
  constexpr std::array kKinds{Kind::other,    Kind::copy_h2d, Kind::copy_d2h, Kind::copy_h2d,
                              Kind::copy_d2h, Kind::copy_d2d, Kind::copy_d2d, Kind::copy_d2d,
                              Kind::copy_d2d, Kind::copy_h2h, Kind::copy_p2p};
  return static_cast<uint64_t>(kind) < kKinds.size() ? kKinds[kind] : Kind::other;
}

}  // namespace clprof::input
