#pragma once

#include <unordered_map>
#include <vector>

#include "log/log_reader.hpp"
#include "trace/clock_fit.hpp"
#include "trace/placement.hpp"
#include "trace/source.hpp"

namespace clprof::trace {

// Turns a log's ids into the model's objects. An id whose definition was lost gets a stand-in.
class LogDefinitions {
 public:
  struct Clock {
    const Device* device = nullptr;
    bool is_host_clock = false;
    ClockSamples samples;
    ClockFit fit;
  };
  struct QueueState {
    const Queue* queue = nullptr;
    Clock* clock = nullptr;
    QueuePlacer placer;
  };
  struct SiteState {
    const Site* site = nullptr;
    QueueState* queue = nullptr;
    Shape shape;
    bool is_untimed = false;
  };

  LogDefinitions(Model& model, log::LogReader& reader);

  const SiteState& site(uint32_t id) {
    return id < sites_.size() && sites_[id].site ? sites_[id] : lost_site();
  }

  Process& process() { return process_; }
  const Epoch& epoch() const { return epoch_; }
  std::deque<Clock>& clocks() { return clocks_; }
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
  Clock& clock(uint32_t device_id);
  QueueState& queue(uint32_t id);
  const std::string* text(uint32_t id, std::string_view otherwise);
  const SiteState& lost_site();

  Model& model_;
  Process& process_;
  Epoch epoch_;
  uint64_t most_sites_;
  std::unordered_map<uint32_t, std::string> strings_;
  std::deque<Clock> clocks_;
  std::unordered_map<uint32_t, Clock*> clock_of_device_;
  std::unordered_map<uint32_t, QueueState> queues_;
  std::vector<SiteState> sites_;
  SiteState lost_site_;
  std::vector<std::pair<std::string, uint64_t>> losses_;
};

}  // namespace clprof::trace
