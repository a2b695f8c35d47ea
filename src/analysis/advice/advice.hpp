// Turns losses that are large enough into advice.
#pragma once

#include "analysis/advice/losses.hpp"
#include "analysis/ledger/ledger.hpp"
#include "analysis/ranks.hpp"

namespace clprof::analysis {

std::string_view to_string(Rule rule);

struct Advice {
  Rule rule = Rule::host_work;
  const Place* place = nullptr;
  Time saves = 0;  // at most
  std::string title;
  std::string evidence;
  std::string change;
};

struct DeviceFindings {
  const DeviceLedger* ledger = nullptr;
  const Losses* losses = nullptr;
};

// Ranked by the time that each could save. Devices work side by side, so their savings are not added up.
std::vector<Advice> advise(const std::vector<DeviceFindings>& devices,
                           const std::optional<RankSpread>& ranks);

}  // namespace clprof::analysis
