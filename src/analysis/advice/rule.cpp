#include "analysis/advice/rule.hpp"

#include <tuple>

namespace clprof::analysis {

void Claim::add(const Claim& claim) {
  time = saturating_add(time, claim.time);
  count += claim.count;
  inside = saturating_add(inside, claim.inside);
  bytes += claim.bytes;
  running.add(claim.running);
  if (claim.time <= largest) return;
  largest = claim.time;
  site = claim.site;
  wait = claim.wait;
  occupancy = claim.occupancy;
}

std::string Finding::at() const {
  if (place->source.empty()) return "";
  return (lines > 1 ? ", most at " : " at ") + place->label;
}

bool Rule::claim(const Claim& claim, const model::Site* after) {
  constexpr size_t kMostPairs = 20'000;
  Lines lines{context_.places.of(claim.site), context_.places.of(after)};
  if (claims_.size() >= kMostPairs && !claims_.contains(lines)) lines.after = nullptr;
  claims_[lines].add(claim);
  return true;
}

// A finding is named after the lines with the most time.
std::vector<Finding> Rule::findings(const DeviceLedger& ledger) const {
  std::vector<Finding> all;
  Time most = 0;
  for (const auto& [lines, claim] : claims_) {
    if (all.empty() || (threshold_.by_line && all.back().place != lines.place)) {
      all.push_back({claim, &ledger, lines.place, lines.after});
      most = claim.time;
      continue;
    }
    Finding& sum = all.back();
    sum.lines += lines.place != sum.place;
    if (claim.time > most)
      std::tie(sum.place, sum.after, most) = std::tie(lines.place, lines.after, claim.time);
    sum.add(claim);
  }
  return all;
}

std::vector<Advice> Rule::advise(const DeviceLedger& ledger, Time slack) const {
  std::vector<Advice> all;
  for (const Finding& finding : findings(ledger)) {
    const Time saves = saving(finding, slack);
    if (finding.count < threshold_.count || !threshold_.is_met(saves, whole(ledger))) continue;
    auto [title, evidence, change, place] = words(finding);
    all.push_back({threshold_.rule, place ? place : finding.place, saves, std::move(title),
                   std::move(evidence), std::move(change), threshold_.by_line});
  }
  return all;
}

}  // namespace clprof::analysis
