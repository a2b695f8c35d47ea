#pragma once

#include <map>
#include <set>

#include "export/lanes.hpp"
#include "export/nvvp/nvprof_schema.hpp"
#include "model/events.hpp"
#include "model/per_index.hpp"

namespace clprof::exports {

// The bytes of a plain value, for a blob column.
Database::Blob blob_of(const auto& value) { return {{reinterpret_cast<const char*>(&value), sizeof value}}; }

// The rows of nvvp's timeline: processes, devices, contexts and streams. Each is described when first used.
class NvvpRows {
 public:
  static constexpr size_t kMaxLanes = 32;

  struct Place {
    uint32_t device;
    uint32_t context;
    uint32_t stream;
    bool is_covered;  // by another command, since the queue has run out of lanes
  };

  NvvpRows(const model::Model& model, NvprofFile& file);

  // Commands must come in order of start. Bars on one stream hide each other, so a queue gets another
  // stream for each command that overlaps.
  Place place(const model::Command& command);
  // Unique in the file, although processes on different hosts, or before and after exec, may share one.
  uint32_t pid(const model::Process& process);

 private:
  struct Row {
    Lanes lanes{kMaxLanes, 1};
    std::vector<uint32_t> streams;  // by lane
  };
  enum class Object : uint8_t { process = 1, thread = 2, context = 4, stream = 5 };

  void describe(const model::Device& device);
  void name(Object kind, std::array<uint32_t, 3> id, const std::string& text);

  const model::Model& model_;
  NvprofFile& file_;
  std::set<uint32_t> pids_;
  model::PerIndex<uint32_t> pid_of_process_;
  std::map<std::array<size_t, 3>, uint32_t> contexts_;  // by process, device and the process's own number
  model::PerIndex<Row> queues_;
  uint32_t streams_ = 0;
};

}  // namespace clprof::exports
