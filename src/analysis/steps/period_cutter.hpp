#pragma once

#include "analysis/steps/core.hpp"
#include "analysis/steps/step_table.hpp"
#include "model/per_index.hpp"

namespace clprof::analysis {

// Holds back the first launches to find the period in them, and then follows it.
class PeriodCutter {
 public:
  // A period is looked for in this many launches.
  static constexpr size_t kLaunchesSearched = 1 << 20;

  explicit PeriodCutter(StepTable& table) : table_(table) {}

  void add(const Launch& launch);
  // The length of the usual step, or zero.
  size_t finish(bool is_whole);
  bool has_extras() const { return core_.has_value(); }

 private:
  class Alphabet {
   public:
    enum class Tells : uint8_t { names, lines, stacks };
    explicit Alphabet(Tells tells) : tells_(tells) {}

    Symbol of(const model::Site& site);
    std::vector<Symbol> spell(const std::deque<Launch>& launches);

   private:
    Tells tells_;
    std::map<std::tuple<model::Kind, const std::string*, std::string, const model::Frame*,
                        const model::TorchModule*>,
             Symbol>
        symbols_;
    model::PerIndex<Symbol> of_site_;
  };

  void search(bool is_whole);
  void search_for_core();
  bool are_stages(const Core& core, Alphabet& stacks);
  void follow(const Launch& launch);
  bool begins_period(Symbol symbol);

  static constexpr uint64_t kNever = UINT64_MAX;

  StepTable& table_;
  std::deque<Launch> held_;
  bool has_searched_ = false;
  std::optional<Period> period_;
  std::optional<CoreFollower> core_;
  Alphabet alphabet_{Alphabet::Tells::lines};
  uint64_t index_ = 0;
  uint64_t boundary_ = kNever;
  Symbol previous_ = 0;
  size_t members_in_step_ = 0;
};

}  // namespace clprof::analysis
