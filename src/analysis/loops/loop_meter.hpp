// The passes and the time of the loops that are worth showing.
#pragma once

#include "analysis/loops/follower.hpp"
#include "analysis/loops/loop_reader.hpp"

namespace clprof::analysis {

struct LoopRow {
  uint32_t depth = 0;
  // The source's loop. Failing that, the module that each pass calls; the innermost function or line of the
  // program's in which its passes show; or the root.
  const Context* context = nullptr;
  uint64_t passes = 0;
  model::Time time = 0;
  bool is_step = false;
  bool is_layers = false;

  bool has_header() const { return context->kind == Context::Kind::loop; }
  // "file:line", or empty.
  std::string source() const { return context->frame ? context->place().source() : ""; }
};

// Where a loop is shown.
const Context& context_of(const Loop& loop);

class LoopMeter {
 public:
  // The loops of the steps, and those around them, are shown however small they are.
  LoopMeter(const std::vector<Loop>& outermost, const Profile& profile,
            const std::vector<const Loop*>& of_steps);

  void take(const LoopReader::Event& event);
  // Each comes before those inside it.
  std::vector<LoopRow> rows() const;

 private:
  struct Meter {
    Follower follower;
    LoopRow row;
    bool is_inside = false;
  };
  void add(const std::vector<Loop>& loops, uint64_t visits, uint32_t depth, const Profile& profile,
           const std::vector<const Loop*>& of_steps);

  std::deque<Meter> meters_;
  model::Time clock_ = 0;
};

}  // namespace clprof::analysis
