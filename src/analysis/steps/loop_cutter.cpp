#include "analysis/steps/loop_cutter.hpp"

#include <fmt/core.h>

#include <utility>

#include "analysis/steps/main_loop.hpp"
#include "symbols/names.hpp"
#include "symbols/owners.hpp"

namespace clprof::analysis {
namespace {

void each_loop(const std::vector<Loop>& loops, const std::function<bool(const Loop&)>& is_last_of_its_nest) {
  for (const Loop& loop : loops) {
    if (!is_last_of_its_nest(loop)) each_loop(loop.inner, is_last_of_its_nest);
  }
}

std::string basis_of(const Loop& loop) {
  const Context& context = context_of(loop);
  if (!context.frame) return "inferred from the order of the launches";
  const std::string source = symbols::short_source(context.place(), *context.process);
  if (loop.header)
    return "one for each pass of the loop at " + (source.empty() ? *context.frame->function : source);
  const bool is_line = context.kind == Context::Kind::line && context.line != context.frame->first_line;
  return is_line ? "inferred from what repeats below " + source
                 : "inferred from what repeats in " + symbols::plain_name(*context.frame);
}

}  // namespace

bool LoopCutter::is_on_line(const Context& context) const {
  return context.frame && ("/" + context.place().source()).ends_with("/" + line_);
}

// A statement's passes are its visits, unless it follows itself. Then a loop around it shows inside it.
void LoopCutter::choose_line(const std::vector<Loop>& outermost, const Profile& profile) {
  each_loop(outermost, [&](const Loop& loop) {
    const bool is_named = loop.header && is_on_line(*loop.header);
    if (is_named) followers_.emplace_back(loop, profile);
    return is_named;
  });
  basis_ = fmt::format("one for each pass {} {}", followers_.empty() ? "through" : "of the loop at", line_);
  is_by_statement_ = followers_.empty();
  if (!is_by_statement_) return;
  const auto is_named_loop = [&](const Context& each) {
    return each.kind == Context::Kind::loop && is_on_line(each);
  };
  const auto is_named_statement = [&](const Context& each) {
    return each.kind == Context::Kind::line && is_on_line(each);
  };
  const auto any_launch_below = [&](const auto& test) {
    return std::ranges::any_of(profile.leaves(profile.root()),
                               [&](const Context* leaf) { return leaf->nearest(test); });
  };
  if (!any_launch_below(is_named_statement)) {
    doubt_ = any_launch_below(is_named_loop)
                 ? "the launches do not show where the loop at " + line_ + " begins a pass"
                 : "";
  }
  const auto search = [&](const auto& self, const std::vector<Loop>& loops, bool is_repeated) -> void {
    for (const Loop& loop : loops) {
      const Context* const statement = loop.seen_at->nearest(is_named_statement);
      if (!statement || loop.group > 1) {
        self(self, loop.inner, is_repeated || !statement);
      } else if (!is_repeated || !statement->holds(*loop.scope)) {
        followers_.emplace_back(loop, profile);
      }
    }
  };
  search(search, outermost, false);
}

void LoopCutter::begin(const std::vector<Loop>& outermost, const Profile& profile) {
  if (table_ && !line_.empty()) choose_line(outermost, profile);
  if (table_ && line_.empty()) {
    const MainLoop main = choose_main_loop(outermost, profile);
    optimizer_ = main.optimizer;
    if (main.loop) followers_.emplace_back(*main.loop, profile);
    basis_ = optimizer_  ? "one for each step of the optimizer"
             : main.loop ? basis_of(*main.loop)
                         : main.doubt;
  }
  std::vector<const Loop*> of_steps;
  for (const Follower& follower : followers_) {
    if (!optimizer_) of_steps.push_back(&follower.loop());
  }
  meter_.emplace(outermost, profile, of_steps);
}

void LoopCutter::begin_step(const Launch& launch) {
  if (table_->has_begun()) table_->set_kind(kinds_.close());
  table_->begin_at(launch);
}

void LoopCutter::follow_optimizer(const LoopReader::Event& event, bool is_inside) {
  if (!is_inside) return table_->suspend();
  if (!table_->has_begun() || event.launch.called >= optimizer_end_) {
    begin_step(event.launch);
    optimizer_end_ = model::kNoTime;
  }
  if (event.context == optimizer_) optimizer_end_ = event.launch.end;
  table_->go_on();
}

void LoopCutter::follow_line(const Context& event, bool begins, const Launch& launch) {
  const Context* const statement = statement_of_.get(event, [&] {
    return event.nearest(
        [&](const Context& each) { return each.kind == Context::Kind::line && is_on_line(each); });
  });
  // A build comes before the pass that it is for.
  if (launch.site->kind == model::Kind::build) return;
  const bool is_entered = std::exchange(statement_, statement) != statement;
  if (statement && (is_entered || (begins && table_->launches_in_step() != 0))) {
    table_->resume();
    table_->begin_at(launch);
  }
  if (!statement) table_->suspend_past_usual_length();
}

void LoopCutter::take(const LoopReader::Event& event) {
  meter_->take(event);
  if (!table_) return;
  const Launch& launch = event.launch;
  if (event.context) {
    Follower* inside = nullptr;
    bool begins = false;
    for (Follower& follower : followers_) {
      const Follower::Place place = follower.take(*event.context);
      if (place != Follower::Place::outside) inside = &follower;
      begins |= place == Follower::Place::begins_pass;
    }
    if (optimizer_) {
      follow_optimizer(event, inside || followers_.empty());
    } else if (is_by_statement_) {
      follow_line(*event.context, begins && inside->passes() > inside->has_counted_pass(), launch);
    } else if (!inside) {
      ends_with_option_ = false;
      table_->suspend();
    } else {
      const Context& branch = *inside->branch_of(*event.context);
      const bool is_optional = branch.kind == Context::Kind::condition && !inside->loop().takes_turns;
      // What a step does last under a condition, such as saving its result, may go on after its launch.
      if (std::exchange(ends_with_option_, is_optional) && begins && !is_optional)
        table_->extend(launch.called);
      if (begins) begin_step(launch), latest_ = inside;
      kinds_.add(branch);
      table_->go_on();
    }
  }
  if (launch.site->kind == model::Kind::build) table_->add_build(launch);
  if (log::is_command(launch.site->kind)) table_->add(launch);
}

std::string LoopCutter::close(bool is_whole) {
  if (!table_->has_begun())
    return line_.empty() ? basis_ : !doubt_.empty() ? doubt_ : "nothing was launched from " + line_;
  table_->set_kind(kinds_.close());
  // The source vouches for a short last pass, as when a solver breaks out of it.
  const bool is_step = optimizer_
                           ? optimizer_end_ != model::kNoTime
                           : !latest_ || (latest_->has_counted_pass() &&
                                          (latest_->is_pass_whole() || (is_whole && latest_->loop().header)));
  if (!is_step) table_->abandon();
  return basis_;
}

void LoopCutter::describe(Steps& steps) const {
  steps.loops = meter_->rows();
  kinds_.describe(steps.kinds);
  if (steps.kinds.size() < 2 || steps.kinds[1].count < 2) steps.kinds.clear();
}

}  // namespace clprof::analysis
