#pragma once

#include "analysis/ranks.hpp"
#include "analysis/replay/critical_path.hpp"
#include "support/text.hpp"

namespace clprof::analysis {

// The rank that the others wait for.
struct Straggler {
  uint32_t rank = 0;
  Time waited_for = 0;  // its own work on the critical path, while another rank waited
  uint64_t exchanges = 0;
  const model::Site* site = nullptr;  // of the exchange that it held up longest; may be null
};

// For how long each rank's own work kept others waiting.
std::map<uint32_t, Time> waited_for(const CriticalPath& path);
// None unless one rank holds the others up clearly more than any other does.
std::optional<Straggler> find_straggler(const CriticalPath& path, Time wall);

// Names the slowest rank, or with no evidence of one, only the rank that has the most device time.
std::string describe_slowest(const RankSpread& spread, const std::optional<Straggler>& straggler);

// The collectives of one name, line and group, added over the ranks.
struct CollectiveRow {
  const model::Site* site = nullptr;
  uint64_t group = 0;
  uint32_t ranks = 0;
  const std::string* members = nullptr;
  const std::string* operation = nullptr;
  uint64_t calls = 0;
  uint64_t bytes = 0;
  Time time = 0;
  Time waiting = 0;  // for a rank that had not come yet

  // For a table.
  std::string name() const {
    return operation ? printable(*operation) + ": " + short_name(*site) : short_name(*site);
  }
  // "all 4 ranks", "ranks 0, 1", or NCCL's id.
  std::string group_name() const;
};

class CollectiveTotals final : public model::Visitor {
 public:
  void collective(const model::Collective& collective) override;
  void add_wait(const model::Collective& part, Time wait);
  // The most time first.
  std::vector<CollectiveRow> rows() const;

 private:
  CollectiveRow& row_of(const model::Collective& collective);

  std::vector<CollectiveRow> rows_;
  std::map<std::tuple<const std::string*, const std::string*, const std::string*, uint32_t, uint64_t>, size_t>
      row_of_;
};

}  // namespace clprof::analysis
