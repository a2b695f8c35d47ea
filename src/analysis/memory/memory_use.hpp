// Who held the memory, at one moment and over time.
#pragma once

#include "analysis/completeness.hpp"
#include "analysis/memory/holders.hpp"

namespace clprof::analysis {

inline constexpr const char* kByRole = "role";  // for measure_memory_roles
inline const std::vector<std::string> kMemoryKeys{"line", "function", "module", "operator", kByRole};
// One more key, for a tree: each stack is a holder.
inline constexpr const char* kByStack = "tree";

enum class Moment : uint8_t { peak, end, failure, time };
std::string_view to_string(Moment moment);

struct MemoryQuestion {
  std::optional<Moment> moment;  // by default the last failure, or else the peak
  Time time = 0;
  std::string by = kMemoryKeys.front();
  bool of_driver = false;  // its allocations, even where there are tensors
};

struct MemoryRow {
  std::string name;
  const model::Site* site = nullptr;
  Held held;
};

// One level of one device.
struct MemoryPool {
  MemoryLevel level = MemoryLevel::driver;
  Time time = 0;  // of the moment
  int64_t held = 0;
  std::vector<MemoryRow> rows;     // at the moment, the largest first
  std::vector<MemoryRow> holders;  // all that the curve may name, with what each had at the peak
  std::vector<MemoryPoint> curve;
};

struct DeviceUseOfMemory {
  DeviceMemory totals;  // `now` is at the moment
  MemoryPool own, host, reserved;
};

// It points into the trace's model.
struct MemoryUse {
  const model::Model* model = nullptr;
  std::string by;
  Moment moment = Moment::peak;
  Time from = 0;
  Time until = 0;
  std::vector<DeviceUseOfMemory> devices;
  std::optional<MemoryChange> failure;  // the last
  uint64_t failures = 0;
  std::string headline;
  std::vector<std::string> limits;
};

class MemoryMeter final : public MemoryFlow {
 public:
  struct Account {
    explicit Account(const Grouping& grouping)
        : levels{Holders(grouping), Holders(grouping), Holders(grouping), Holders(grouping)} {}

    Holders& at(MemoryLevel level) { return levels[static_cast<size_t>(level)]; }
    const Holders& at(MemoryLevel level) const { return levels[static_cast<size_t>(level)]; }

    // Moves a mark of all levels to the present.
    void set(Holders::Mark mark) {
      for (Holders& holders : levels) holders.set(mark);
      totals_at[mark] = *totals;
    }

    const DeviceMemory* totals = nullptr;
    std::array<Holders, 4> levels;
    std::array<DeviceMemory, Holders::marks> totals_at;
    std::array<DeviceMemory, 4> totals_at_peak;  // of each level
  };

  MemoryMeter(const model::Trace& trace, MemoryQuestion question);

  // Call once.
  MemoryUse result();
  const std::map<size_t, Account>& accounts() const { return accounts_; }

 private:
  void changed(const MemoryChange& change, const DeviceMemory& totals, log::Levels peaks) override;
  static void follow_end(Account& account, const MemoryChange& change);
  void take_failure(const MemoryChange& change);
  void settle_failure(const MemoryChange* next);
  bool follows_failures() const { return question_.moment.value_or(Moment::failure) == Moment::failure; }
  MemoryPool pool_of(Account& account, MemoryLevel level, const MemoryUse& use) const;

  const model::Trace& trace_;
  MemoryQuestion question_;
  const Grouping& grouping_;
  std::map<size_t, Account> accounts_;  // by device
  // PyTorch answers the driver's refusal by freeing its cache and asking again, so only what comes next tells
  // whether the program was refused.
  std::optional<MemoryChange> possible_failure_;
  uint64_t possible_failures_ = 0;
  std::optional<MemoryChange> failure_;
  uint64_t failures_ = 0;
};

struct MemoryAnswer {
  MemoryUse use;
  Completeness completeness;
};
// Reads the trace once. Throws Error if it does not have the moment.
MemoryAnswer measure_memory(model::Trace& trace, const MemoryQuestion& question);

}  // namespace clprof::analysis
