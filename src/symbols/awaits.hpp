// Where a coroutine waits. It is on no stack meanwhile, so that is inferred from the source.
#pragma once

#include <span>

#include "model/model.hpp"

namespace clprof::symbols {

// Whether the innermost frame of a stack is that of asyncio, with nothing to run.
bool is_idle_event_loop(const model::Frame& frame);

// The awaits of the functions through which work is launched.
class Awaits {
 public:
  explicit Awaits(const model::Process& process) : process_(process) {}

  // Shows the user's frames of a launch.
  void add(std::span<const model::Frame* const> frames);
  // A frame on the one await that can hold up the launches of the event loop which `starter` runs. Null if
  // there are several, or none.
  const model::Frame* only_one_below(const model::Frame& starter, model::Model& model);

 private:
  using Where = std::pair<const std::string*, uint32_t>;
  const model::Frame* find_only_one(model::Model& model) const;

  const model::Process& process_;
  std::map<Where, const model::Frame*> functions_;  // by the line of their `def`
  std::set<Where> launching_lines_;
  std::optional<const model::Frame*> only_one_;
};

}  // namespace clprof::symbols
