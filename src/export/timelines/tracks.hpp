#pragma once

#include <map>
#include <set>

#include "export/lanes.hpp"
#include "export/timelines/timeline.hpp"
#include "model/per_index.hpp"

namespace clprof::exports::timeline {

// Finds each slice its track, and describes a track to the writer when it is first used.
class Tracks {
 public:
  static constexpr size_t kMaxLanes = 1024;
  // Perfetto drops slices that are 255 deep.
  static constexpr size_t kDeepestNesting = 128;

  Tracks(const model::Model& model, Writer& writer)
      : has_several_hosts_(model.has_several_hosts()), writer_(writer) {}

  // Call in order of start. These return null if all lanes are taken.
  const Track* on_thread(const model::Process& process, uint32_t thread, model::Time start, model::Time end);
  const Track* on_stacks(const model::Process& process, uint32_t thread);
  const Track* on_queue(const model::Queue& queue, model::Time start, model::Time end);
  const Track& counter(const model::Process& process, const model::Device& device, model::MemoryLevel level);

 private:
  struct Row {
    Lanes lanes;
    std::vector<const Track*> tracks;  // by lane
  };

  const Track& process_track(const model::Process& process);
  Row& thread_row(const model::Process& process, uint32_t thread);
  const Track& device_track(const model::Process& process, const model::Device& device);
  const Track* add(Track track);
  uint32_t claim_id(uint32_t wanted);
  uint32_t made_up_id();

  bool has_several_hosts_;
  Writer& writer_;
  std::deque<Track> tracks_;
  model::PerIndex<const Track*> processes_;
  std::map<std::pair<size_t, size_t>, const Track*> devices_;  // by process and device
  std::map<std::pair<size_t, uint32_t>, Row> threads_;         // by process and thread
  std::map<std::pair<size_t, uint32_t>, const Track*> stacks_;
  model::PerIndex<Row> queues_;
  std::set<uint32_t> real_ids_;
  uint32_t made_up_ids_ = 0;
};

}  // namespace clprof::exports::timeline
