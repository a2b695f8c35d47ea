// How far a total may be from that of another run of the same program, judged from one run's durations.
#pragma once

#include <map>

#include "analysis/summary/groups.hpp"

namespace clprof::analysis {

struct Noise {
  double variance = 0;  // of the total
  double spread = 0;    // the total, had each command taken its site's interquartile range

  // With too few durations to show a spread, it is taken to be a quarter of their time.
  static Noise assumed(Time total) { return {0, static_cast<double>(total) / 4}; }
  static constexpr uint64_t kFewest = 3;
};

// Sites are judged apart, since a group that mixes short and long kernels is no noisier for that.
class NoiseMeter final : public model::Visitor {
 public:
  NoiseMeter(const model::Model& model, const Grouping& grouping) : model_(model), grouping_(grouping) {}

  void command(const model::Command& command) override;
  // By the groups' names. Only timed commands count.
  std::map<std::string, Noise> result();

 private:
  struct Stratum {
    model::Command example;
    uint64_t count = 0;
    double mean = 0;
    double squares = 0;  // of the distances from the mean
    std::vector<Time> sample;
    std::vector<double> batches;  // sums of `batch_size` durations in a row; the last may have fewer
    uint64_t batch_size = 1;

    void add_to_batch(double duration);
    double variance_of_total() const;
  };

  const model::Model& model_;
  const Grouping& grouping_;
  std::map<std::pair<size_t, const std::string*>, Stratum> strata_;
  model::PerIndex<Stratum*> last_of_site_;
  uint64_t random_ = 1;
};

}  // namespace clprof::analysis
