#include "analysis/advice/rule.hpp"

#include <tuple>
#include <utility>

namespace clprof::analysis {

void Claim::add(const Claim& claim) {
  shapes_differ |= claim.shapes_differ || (site && (occupancy.groups != claim.occupancy.groups ||
                                                    occupancy.group_size != claim.occupancy.group_size));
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
  follows_site = claim.follows_site;
}

std::string Finding::at() const {
  const std::string where = place->at();
  return lines > 1 && !where.empty() ? ", most" + where : where;
}

size_t Rule::subject_of(const model::Site& site) {
  const Place& line = *context_.places.unskipped(site);
  const std::string subject = threshold_.per == Per::device   ? ""
                              : threshold_.per == Per::kernel ? *site.name
                              : threshold_.per == Per::line
                                  ? std::to_string(line.index)
                                  : fmt::format("{} {} {}", line.index, short_name(site),
                                                site.kind == model::Kind::sync && hidden_wait(site));
  const auto [entry, is_new] = subject_numbers_.try_emplace(subject, subjects_.size());
  if (is_new) subjects_.push_back(subject);
  return entry->second;
}

bool Rule::claim(const Claim& claim, const model::Site* after) {
  constexpr size_t kMostPairs = 20'000;
  const uint64_t sites = uint64_t{claim.site->index} << 32 | (after ? after->index + 1 : 0);
  if (known_.size() >= 4 * kMostPairs) known_.clear();
  Claim*& sum = known_[sites];
  if (!sum) {
    Key key{subject_of(*claim.site), context_.places.of(claim.site), context_.places.of(after)};
    if (claims_.size() >= kMostPairs && !claims_.contains(key)) key.after = nullptr;
    sum = &claims_[key];
  }
  sum->add(claim);
  return true;
}

// Commands that run while the host is busy cost nothing. But a host that polls a device which never rests is
// held too.
Time Rule::if_shorter(const Finding& finding, Time time) const {
  const bool never_rests =
      finding.ledger->busy(Phase::steady) > finding.ledger->wall(Phase::steady) / 20 * 19;
  return never_rests ? time : std::min(time, context_.host_held);
}

// A finding is named after the lines with the most time.
std::vector<Finding> Rule::findings(const DeviceLedger& ledger) const {
  std::vector<Finding> all;
  Time most = 0;
  const Key* last = nullptr;
  for (const auto& [key, claim] : claims_) {
    const Key* const before = std::exchange(last, &key);
    if (!before || before->subject != key.subject) {
      all.push_back({claim, &ledger, key.place, key.after, 1, subjects_[key.subject], claim.site});
      most = claim.time;
      continue;
    }
    Finding& sum = all.back();
    sum.lines += key.place != before->place;
    if (claim.time > most)
      std::tie(sum.place, sum.after, sum.main_site, most) =
          std::tie(key.place, key.after, claim.site, claim.time);
    sum.add(claim);
  }
  return all;
}

std::vector<Finding> Rule::joined_by_blame(std::vector<Finding> findings) const {
  std::vector<Finding> all;
  std::map<const Place*, size_t> numbers;
  for (Finding& finding : findings) {
    const Place* const place = blamed(finding);
    const size_t number = place ? numbers.try_emplace(place, all.size()).first->second : all.size();
    if (number == all.size()) {
      all.push_back(std::move(finding));
      continue;
    }
    if (finding.time > all[number].time) std::swap(finding, all[number]);
    all[number].add(finding);
    all[number].is_joined = true;
  }
  return all;
}

std::vector<Advice> Rule::advise(const DeviceLedger& ledger, Time slack) const {
  std::vector<Advice> all;
  for (const Finding& finding : joined_by_blame(findings(ledger))) {
    const Time saves = saving(finding, slack);
    if (finding.count < threshold_.count || !threshold_.is_met(saves, whole(ledger))) continue;
    auto [title, evidence, change, place, kernel] = words(finding);
    all.push_back({threshold_.rule, place ? place : finding.place, saves, std::move(title),
                   std::move(evidence), std::move(change), place ? place->source : finding.subject, kernel});
  }
  return all;
}

}  // namespace clprof::analysis
