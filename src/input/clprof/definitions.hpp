#pragma once

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "input/clprof/clocks/clock_fit.hpp"
#include "input/clprof/clocks/placement.hpp"
#include "input/clprof/stacks.hpp"
#include "input/derived_names.hpp"
#include "log/read/log_reader.hpp"
#include "model/input.hpp"
#include "symbols/attribution.hpp"

namespace clprof::input {

// Turns a log's ids into the model's objects. An id whose definition was lost gets a stand-in.
class LogDefinitions {
 public:
  struct QueueState {
    Queue* queue = nullptr;
    DeviceClock* clock = nullptr;
    QueuePlacer placer;
  };
  struct SiteState {
    const Site* site = nullptr;
    QueueState* queue = nullptr;
    Shape shape;
    uint8_t flags = 0;
    uint32_t context = 0;  // with which the memory that it allocates ends
  };

  LogDefinitions(Model& model, log::LogReader& reader);
  // For a log that is still being written: definitions are added as they come.
  LogDefinitions(Model& model, std::string path);
  void add(const log::Entry& entry);
  // Call after adding some, and before reading events.
  void attribute();

  // Host time since the start of the process.
  Time since_start(uint64_t host_time) const {
    return std::clamp<Time>(static_cast<Time>(host_time - epoch_.host_time), 0, kLongestRun);
  }

  const SiteState& site(uint32_t id) {
    const SiteState* const state = sites_.get(id);
    return state ? *state : lost_site();
  }

  // A stack that the log does not define is empty, and such a thread is 0.
  const HostStack& host_stack(uint32_t id);
  uint32_t sampled_thread(uint64_t id) const;

  // Null if the log does not define it.
  const Device* find_device(uint32_t id) const;
  // All of its queues belong to one context of one device.
  bool has_one_context() const {
    return std::ranges::all_of(queues_, [this](const auto& each) {
      const Queue &one = *each.second.queue, &first = *queues_.begin()->second.queue;
      return one.device == first.device && one.context == first.context;
    });
  }
  const Queue* find_queue(uint32_t id) const;
  // The site of a command that the driver described, completed from the call that made it.
  const Site& joined(const SiteState& call, const SiteState& command);
  // Shows each of those so far, after the site of its call.
  void each_joined(auto&& visit) {
    for (const auto& [indexes, site] : joined_) visit(model_.sites[indexes >> 32], model_.sites[site->index]);
  }

  Model& model() { return model_; }
  DerivedNames& names() { return names_; }
  std::vector<std::string> notices() const;
  Process& process() { return process_; }
  // When recording was on, since the start of the process.
  const std::vector<std::pair<Time, Time>>& windows() const { return windows_; }
  const Epoch& epoch() const { return epoch_; }
  std::deque<DeviceClock>& clocks() { return clocks_; }
  void reset_placers();
  // From the log's loss records: each reason, with its number of commands.
  const std::vector<std::pair<std::string, uint64_t>>& losses() const { return losses_; }

 private:
  void define(const log::ProcessRecord& record);
  void define(const log::StringRecord& record);
  void define(const log::DeviceRecord& record);
  void define(const log::QueueRecord& record);
  void define(const log::SiteRecord& record);
  void define(const log::LossRecord& record);
  void define(const log::ModuleRecord& record) { stacks_.define(record); }
  void define(const log::FrameRecord& record);
  void define(const log::LabelRecord& record);
  void define(const log::LegacyRecord& record);
  void define(const log::WindowRecord& record);
  void define(const log::SamplingRecord& record);
  void define(const log::SampledThreadRecord& record) { sampled_threads_[record.id] = record.thread; }
  void define(const log::NamedAddressRecord& record);
  void define(const log::SourceFileRecord& record);
  void define(const log::SourceLineRecord& record);
  const SiteState& add_site(const log::SiteRecord& record, const Frame* stack);
  void join_family(Site& site, log::SiteRecord record);
  DeviceClock& clock(uint32_t device_id);
  QueueState& queue(uint32_t id);
  const std::string* text(uint32_t id, std::string_view otherwise);
  [[gnu::noinline]] const SiteState& lost_site();

  std::string path_;
  Model& model_;
  DerivedNames names_;
  Process& process_;
  Epoch epoch_;
  std::vector<std::pair<Time, Time>> windows_;
  LogStacks stacks_;
  struct Handle {
    Queue* queue = nullptr;
    std::string name;
  };
  std::unordered_map<uint64_t, Handle> handles_;
  struct Text {
    std::string pieces;
    const std::string* whole = nullptr;  // from its first use
  };
  std::unordered_map<uint32_t, Text> strings_;
  std::unordered_map<uint32_t, SourceFile*> source_files_;
  std::vector<Site*> own_sites_;
  std::optional<symbols::Attribution> attribution_;
  bool has_news_ = true;  // for the attribution
  std::unordered_map<const Frame*, const HostStack*> host_stacks_;
  std::unordered_map<uint64_t, uint32_t> sampled_threads_;
  std::string sampling_problem_;
  std::deque<DeviceClock> clocks_;
  std::unordered_map<uint32_t, DeviceClock*> clock_of_device_;
  std::unordered_map<uint32_t, QueueState> queues_;
  std::deque<SiteState> site_states_;  // calls in flight point to them
  IdTable<const SiteState> sites_;
  // A log defines a site once for each thread, and again whenever the shim has forgotten it.
  std::unordered_map<std::string, const SiteState*> sites_by_fields_;
  std::unordered_map<std::string, std::vector<Site*>> families_;  // by the fields that they share
  SiteState lost_site_;
  std::unordered_map<uint64_t, const Site*> joined_;
  std::vector<std::pair<std::string, uint64_t>> losses_;
};

}  // namespace clprof::input
