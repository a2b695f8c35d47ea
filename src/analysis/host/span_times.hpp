#pragma once

#include "analysis/host/coverage.hpp"
#include "analysis/host/host_summary.hpp"

namespace clprof::analysis {

// The measured time in ranges, or in calls, by name.
class SpanTimes final : public model::Visitor {
 public:
  enum class Of : uint8_t { ranges, calls };

  // Time after `until` does not count.
  SpanTimes(Of of, Time until) : of_(of), until_(until) {}

  void command(const model::Command& command) override;
  void host_call(const model::HostCall& call) override;
  // Call once.
  std::vector<HostRow> rows();

 private:
  struct Span {
    const model::Process* process;
    Time start;
    Time end;
    uint32_t thread;
    uint32_t row;
  };
  struct OuterFirst {
    std::tuple<size_t, uint32_t, Time, Time> operator()(const Span& span) const {
      return {span.process->index, span.thread, span.start, -span.end};
    }
  };

  void begin(const Span& span);
  void advance(Time until);

  Of of_;
  Time until_;
  std::vector<HostRow> rows_;
  std::map<const std::string*, uint32_t> row_of_name_;
  ExternalSorter<Span, OuterFirst> spans_{8 << 20};
  Coverage busy_;
  // Of the thread that is being swept.
  std::vector<Span> open_;
  std::map<uint32_t, Time> counted_until_;  // by row, so that a range inside one of its own name counts once
  Time now_ = 0;
};

}  // namespace clprof::analysis
