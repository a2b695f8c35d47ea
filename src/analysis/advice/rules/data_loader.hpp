#pragma once

#include "analysis/advice/host_words.hpp"
#include "analysis/advice/rule.hpp"

namespace clprof::analysis::rules {

// The device waits for PyTorch's DataLoader to give the next batch.
class DataLoader final : public Rule {
 public:
  static constexpr std::string_view kName = "data_loader";

  explicit DataLoader(const Context& context)
      : Rule(context, {.rule = kName, .count = 1, .percent = 5, .per = Per::device}) {}

  bool take_gap(const Gap& gap, Time& left) override {
    if (!is_steady(gap) || !gap.is_mostly_loading()) return false;
    claim({.time = gap.loading.time, .count = 1, .site = gap.loading.site, .running = gap.running});
    left -= gap.host;
    return false;
  }

 private:
  Time saving(const Finding& found, Time slack) const override { return found.time - slack; }

  Words words(const Finding& found) const override {
    const HostWords host(found.running, found.time, context().places);
    const Place* const place = found.place->source.empty() && host.line() ? host.line() : found.place;
    const bool has_workers = found.site->name->find("SingleProcess") == std::string::npos;
    return {"The device waits for the DataLoader" + place->at(),
            fmt::format("It had nothing to run {}, for {} each time, while the program {}.", found.times(),
                        found.mean(found.time),
                        has_workers ? "waited for a batch from its workers" : "made the next batch itself"),
            has_workers ? "Raise num_workers if there are idle cores, set persistent_workers=True, or make "
                          "the dataset's reading and transforms cheaper."
                        : "Give the DataLoader num_workers above 0, so that batches are made while the "
                          "device computes, and pin_memory=True.",
            place};
  }
};

}  // namespace clprof::analysis::rules
