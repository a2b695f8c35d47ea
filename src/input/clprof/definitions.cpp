#include "input/clprof/definitions.hpp"

#include <utility>

#include "input/formats.hpp"
#include "model/families.hpp"
#include "support/error.hpp"
#include "symbols/source_text.hpp"

namespace clprof::input {
namespace {

constexpr size_t kMaxLossReasons = 100;

template <class... Records>
void with_record(const log::Entry& entry, auto&& use) {
  const auto use_if_set = [&](const auto& record) {
    if (record) use(*record);
  };
  (use_if_set(entry.as<Records>()), ...);
}

// Before format 1.6, only the outermost loop has a line.
std::vector<log::Block> blocks_of(const log::SourceLineRecord& record) {
  constexpr uint32_t kMostLoops = 20;
  std::vector<log::Block> blocks = log::decoded_blocks(record.blocks);
  for (uint32_t depth = 0; depth < std::min(record.loops, kMostLoops); ++depth)
    blocks.push_back({depth == 0 ? record.loop : 0, log::Block::Kind::loop});
  if (record.is_conditional) blocks.push_back({record.line, log::Block::Kind::condition});
  return blocks;
}

}  // namespace

LogDefinitions::LogDefinitions(Model& model, std::string path)
    : path_(std::move(path)),
      model_(model),
      names_(model, path_),
      process_(model.add(Process{})),
      stacks_(model, names_) {
  process_.recorded = {{0, kNoTime}};
}

void LogDefinitions::add(const log::Entry& entry) {
  with_record<log::ProcessRecord, log::StringRecord, log::DeviceRecord, log::QueueRecord, log::SiteRecord,
              log::LossRecord, log::WindowRecord, log::ModuleRecord, log::FrameRecord, log::LabelRecord,
              log::LegacyRecord, log::SamplingRecord, log::SampledThreadRecord, log::SourceFileRecord,
              log::SourceLineRecord>(entry, [this](const auto& record) { define(record); });
}

LogDefinitions::LogDefinitions(Model& model, log::LogReader& reader) : LogDefinitions(model, reader.path()) {
  reader.read_definitions([this](const log::Entry& entry) {
    with_record<log::NamedAddressRecord>(entry, [this](const auto& record) { define(record); });
  });
  reader.read_definitions([this](const log::Entry& entry) { add(entry); });
  strings_ = {};
  handles_ = {};
  families_ = {};
  sites_by_fields_ = {};
  attribute();
  stacks_.finish();
  windows_ = process_.recorded;
  if (epoch_.host_time == 0) epoch_.host_time = reader.first_event_time();
}

void LogDefinitions::attribute() {
  if (!std::exchange(has_news_, false)) return;
  attribution_.emplace(model_, process_, own_sites_);
  host_stacks_.clear();
}

void LogDefinitions::define(const log::NamedAddressRecord& record) {
  stacks_.define(record);
  if (record.text.empty() && record.blocks.empty()) return;
  auto& lines = process_.source_files[model_.intern(std::string(record.file))].lines;
  const auto shown = [&](std::string_view text) {
    return model_.intern(symbols::shown_line(text, log::compiled_language(record.file)));
  };
  const std::vector<log::Block> blocks = log::decoded_blocks(record.blocks);
  lines[record.line] = {shown(record.text), blocks};
  std::string_view headers = record.headers;
  for (auto block = blocks.begin(); block != blocks.end() && !headers.empty(); ++block) {
    if (block->kind != log::Block::Kind::loop) continue;
    const std::string_view text = headers.substr(0, headers.find('\n'));
    headers.remove_prefix(std::min(text.size() + 1, headers.size()));
    lines.try_emplace(block->line, SourceFile::Line{shown(text), {blocks.begin(), block + 1}});
  }
}

void LogDefinitions::define(const log::SourceFileRecord& record) {
  const std::string* const path = model_.intern(std::string(record.path));
  const std::string* const name = record.cell != 0 ? model_.intern(fmt::format("In[{}]", record.cell)) : path;
  SourceFile& file = process_.source_files[name];
  if (record.cell != 0) {
    file.lines.merge(process_.source_files[stacks_.rename_cell(path, name)].lines);
    file.is_cell = true;
  }
  file.package = record.package;
  file.origin = record.origin;
  source_files_[record.id] = &file;
  has_news_ = true;
}

void LogDefinitions::define(const log::SourceLineRecord& record) {
  if (const auto file = source_files_.find(record.file); file != source_files_.end())
    file->second->lines[record.line] = {
        model_.intern(symbols::shown_line(record.text, log::Language::python)), blocks_of(record)};
}

void LogDefinitions::define(const log::ProcessRecord& record) {
  process_.host = record.host;
  process_.pid = record.pid;
  process_.command = symbols::shown_command(record.command);
  if (symbols::ran_here(record)) process_.local_log = path_;
  process_.folder = record.folder;
  process_.start_wall_time = record.start_wall_time;
  if (record.rank_plus_one != 0) process_.rank = record.rank_plus_one - 1;
  process_.world_size = record.world_size;
  epoch_ = {std::string(record.boot_id), record.start_time, record.start_wall_time};
}

void LogDefinitions::define(const log::StringRecord& record) {
  auto& [pieces, whole] = strings_[record.id];
  if (!whole && record.offset == pieces.size())
    pieces += record.text.substr(0, log::kMaxString - pieces.size());
}

void LogDefinitions::define(const log::DeviceRecord& record) {
  if (clocks_.size() == kMaxDevices)
    throw Error("{}: has over {} devices, which is too many", path_, kMaxDevices);
  // Logs before format 1.3 have only the name.
  const bool is_pocls_processor = record.name.starts_with("pthread-") || record.name.starts_with("cpu-");
  const Device& device =
      model_.add(Device{.api = record.api,
                        .host = process_.host,
                        .name = std::string(record.name.empty() ? "unknown device" : record.name),
                        .ordinal = record.ordinal,
                        .uuid = std::string(record.uuid),
                        .driver = std::string(record.driver),
                        .platform = std::string(record.platform),
                        .compute_units = record.compute_units,
                        .clock_mhz = record.clock_mhz,
                        .memory_bytes = record.memory_bytes,
                        .compute_capability = record.compute_capability,
                        .is_processor = record.is_processor || is_pocls_processor});
  clock_of_device_[record.id] = &clocks_.emplace_back(
      DeviceClock{.device = &device, .is_host_clock = record.uses_host_clock, .is_coarse = record.is_coarse});
}

void LogDefinitions::define(const log::QueueRecord& record) {
  DeviceClock& device_clock = clock(record.device);
  Queue& queue = model_.add(Queue{.process = &process_,
                                  .device = device_clock.device,
                                  .number = record.number,
                                  .out_of_order = record.out_of_order,
                                  .is_coarse = device_clock.is_coarse,
                                  .context = record.context});
  queues_[record.id] = {.queue = &queue, .clock = &device_clock};
}

void LogDefinitions::define(const log::SiteRecord& record) {
  const LogStacks::Known stack = stacks_.find(record.stack);
  log::SiteRecord fields = record;
  fields.id = 0;
  fields.stack = stack.first_id;
  const SiteState*& state = sites_by_fields_[log::encoded_fields(fields)];
  if (!state) {
    state = &add_site(fields, stack.frame);
    stacks_.note_call(stack.frame);
  }
  sites_.set(record.id, state);
}

const LogDefinitions::SiteState& LogDefinitions::add_site(const log::SiteRecord& record, const Frame* stack) {
  QueueState* const state =
      record.queue != 0 || log::is_command(record.kind) ? &queue(record.queue) : nullptr;
  const std::string* const symbol = text(record.name, default_name(record.kind));
  Site& site = model_.add(Site{.api = record.api,
                               .kind = record.kind,
                               .process = &process_,
                               .queue = state ? state->queue : nullptr,
                               .call = text(record.call, ""),
                               .name = record.kind == Kind::kernel ? names_.demangled(symbol) : symbol,
                               .symbol = symbol,
                               .call_number = record.call_number,
                               .graph = record.graph,
                               .blocking = (record.flags & log::site_flag::kBlocking) != 0,
                               .waits = (record.flags & log::site_flag::kWaits) != 0,
                               .sampled = (record.flags & log::site_flag::kSampled) != 0,
                               .static_shared = record.static_shared,
                               .registers = record.registers,
                               .from_memory = record.from_memory,
                               .to_memory = record.to_memory,
                               .allocates_on = record.device != 0 ? clock(record.device).device : nullptr,
                               .stack = stack,
                               .operators = names_.path(symbols::operator_names(stack))});
  symbols::place_in_torch_model(site);
  site.communicates = site.kind == Kind::kernel && is_communication_kernel(*site.name);
  own_sites_.push_back(&site);
  has_news_ = true;
  if (site.sampled || (traits(site.api).can_be_sampled && log::is_command(site.kind)))
    join_family(site, record);
  return site_states_.emplace_back(SiteState{&site, state, record.shape, record.flags, record.context});
}

void LogDefinitions::join_family(Site& site, log::SiteRecord record) {
  record.flags &= ~(log::site_flag::kSampled | log::site_flag::kUntimed);
  // Sizes that were never timed from the first launch on were drawn together with those that keep changing.
  if (site.sampled && !families_.contains(log::encoded_fields(record))) record.shape = {};
  std::vector<Site*>& family = families_[log::encoded_fields(record)];
  family.push_back(&site);
  site.family = family.front()->family;
  if (!site.sampled || site.family) return;
  for (Site* member : family) member->family = family.front();
}

void LogDefinitions::define(const log::LossRecord& record) {
  const auto same =
      std::ranges::find_if(losses_, [&](const auto& loss) { return loss.first == record.reason; });
  if (same != losses_.end()) {
    same->second += record.count;
  } else if (losses_.size() < kMaxLossReasons) {
    losses_.emplace_back(record.reason, record.count);
  } else {
    losses_.back().second += record.count;
  }
}

void LogDefinitions::define(const log::FrameRecord& record) {
  stacks_.define(record, [this](uint32_t id) { return text(id, ""); });
}

void LogDefinitions::define(const log::LegacyRecord& record) {
  process_.legacy_requests.push_back(
      {record.api, record.csv, std::string(record.path), std::string(record.config)});
}

// A CUDA stream can be named before we know which queue it is.
void LogDefinitions::define(const log::LabelRecord& record) {
  if (record.thread != 0) {
    process_.thread_names[record.thread] = record.text;
    return;
  }
  Handle& handle = handles_[record.handle];
  if (!record.text.empty()) {
    handle.name = record.text;
  } else {
    Queue* const tied = record.queue != 0 ? queue(record.queue).queue : nullptr;
    if (handle.queue != tied && (handle.queue || !tied)) handle.name.clear();  // the handle has been reused
    handle.queue = tied;
  }
  if (handle.queue && !handle.name.empty()) handle.queue->name = handle.name;
}

void LogDefinitions::define(const log::WindowRecord& record) {
  auto& spans = process_.recorded;
  const bool was_open = spans.back().second == kNoTime;
  const Time time = std::max(since_start(record.time), was_open ? spans.back().first : spans.back().second);
  if (record.is_open && !was_open) spans.emplace_back(time, kNoTime);
  if (!record.is_open && was_open) spans.back().second = time;
  process_.is_windowed = true;
}

void LogDefinitions::define(const log::SamplingRecord& record) {
  process_.sample_period = static_cast<Time>(std::min<uint64_t>(record.period, kLongestRun));
  if (!record.problem.empty()) sampling_problem_ = record.problem;
  if (!record.native_problem.empty()) process_.native_sampling_problem = record.native_problem;
}

const HostStack& LogDefinitions::host_stack(uint32_t id) {
  const Frame* const innermost = stacks_.find(id).frame;
  const HostStack*& known = host_stacks_[innermost];
  if (!known) {
    HostStack& stack = model_.add(HostStack{.process = &process_, .innermost = innermost});
    attribution_->attribute(stack);
    known = &stack;
  }
  return *known;
}

uint32_t LogDefinitions::sampled_thread(uint64_t id) const {
  if (sampled_threads_.empty()) return static_cast<uint32_t>(id) ^ process_.pid;
  const auto found = sampled_threads_.find(id);
  return found != sampled_threads_.end() ? found->second : 0;
}

std::vector<std::string> LogDefinitions::notices() const {
  std::vector<std::string> all = stacks_.notices();
  if (!sampling_problem_.empty()) all.push_back(sampling_problem_);
  return all;
}

const Site& LogDefinitions::joined(const SiteState& call, const SiteState& command) {
  const Site*& site = joined_[call.site->index << 32 | command.site->index];
  if (!site) {
    Site both = *command.site;
    both.call = call.site->call;
    both.call_number = call.site->call_number;
    both.blocking = call.site->blocking;
    both.launch_stack = call.site->stack;
    if (!both.stack) {  // a graph's node has the stack of its capture
      both.stack = call.site->stack;
      both.operators = call.site->operators;
      symbols::place_in_torch_model(both);
    }
    attribution_->attribute(both);
    site = own_sites_.emplace_back(&model_.add(both));
  }
  return *site;
}

DeviceClock& LogDefinitions::clock(uint32_t device_id) {
  if (!clock_of_device_.contains(device_id)) define(log::DeviceRecord{.id = device_id});
  return *clock_of_device_[device_id];
}

LogDefinitions::QueueState& LogDefinitions::queue(uint32_t id) {
  if (!queues_.contains(id)) define(log::QueueRecord{.id = id});
  return queues_[id];
}

const std::string* LogDefinitions::text(uint32_t id, std::string_view otherwise) {
  const auto found = strings_.find(id);
  if (found == strings_.end()) return model_.intern(std::string(otherwise));
  auto& [pieces, whole] = found->second;
  if (!whole) whole = model_.intern(std::move(pieces));
  return whole;
}

const Device* LogDefinitions::find_device(uint32_t id) const {
  const auto found = clock_of_device_.find(id);
  return found != clock_of_device_.end() ? found->second->device : nullptr;
}

const Queue* LogDefinitions::find_queue(uint32_t id) const {
  const auto found = queues_.find(id);
  return id != 0 && found != queues_.end() ? found->second.queue : nullptr;
}

const LogDefinitions::SiteState& LogDefinitions::lost_site() {
  if (!lost_site_.site) {
    lost_site_.queue = &queue(0);
    const std::string* const name = text(0, "unknown (its definition is damaged)");
    lost_site_.site = &model_.add(Site{.process = &process_,
                                       .queue = lost_site_.queue->queue,
                                       .call = text(0, ""),
                                       .name = name,
                                       .symbol = name});
  }
  return lost_site_;
}

void LogDefinitions::reset_placers() {
  for (auto& [id, state] : queues_) state.placer = {};
}

}  // namespace clprof::input
