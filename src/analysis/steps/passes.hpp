#pragma once

#include "model/model.hpp"
#include "model/per_index.hpp"

namespace clprof::analysis {

// Tells where each pass through a line begins. The log has only the calls that the line led to, so a pass is
// known by a call that it makes once.
class Passes {
 public:
  // `line` is "file:line"; the file's folders may be left out.
  explicit Passes(std::string line) : line_(std::move(line)) {}

  bool is_on_line(const model::Site& site) { return call_of(site) != nullptr; }
  // First count the commands of each site, and the waits on the line.
  void count(const model::Site& site, uint64_t times);
  // Then show those of one process, in order.
  void choose_marker(const model::Process& process);
  bool begins_pass(const model::Site& site);

 private:
  // All that have the same stack and name.
  struct Call {
    const model::Site* site = nullptr;
    uint64_t count = 0;
    bool is_in_inner_loop = false;
    bool is_in_plain_function = false;  // the source shows that no loop lies between the line and the call
    bool is_conditional = false;
    bool comes_before_marker = false;
  };
  Call* call_of(const model::Site& site);
  static const Call* usual_of(const std::vector<const Call*>& calls);

  std::string line_;
  std::map<std::tuple<const model::Process*, const model::Frame*, const std::string*, const std::string*>,
           size_t>
      numbers_;
  std::deque<Call> calls_;
  model::PerIndex<Call*> of_site_;
  model::PerIndex<uint64_t> commands_elsewhere_;  // by process
  std::set<const model::Process*> recurs_elsewhere_;
  const Call* marker_ = nullptr;  // null if only other lines' commands part the passes
  bool was_on_line_ = false;
  bool has_met_marker_ = false;
  bool pass_has_marker_ = false;
};

}  // namespace clprof::analysis
