#include "analysis/steps/passes.hpp"

#include <algorithm>
#include <utility>

#include "analysis/steps/loops.hpp"

namespace clprof::analysis {

Passes::Call* Passes::call_of(const model::Site& site) {
  return of_site_.get(site, [&]() -> Call* {
    Call call{&site};
    bool is_inside_users = true;
    for (const model::Frame* frame = site.stack; frame; frame = frame->caller) {
      if (("/" + frame->source()).ends_with("/" + line_)) {
        call.is_in_plain_function &= !call.is_in_inner_loop;
        const auto [entry, is_new] =
            numbers_.try_emplace({site.process, site.stack, site.name, site.call}, calls_.size());
        return is_new ? &calls_.emplace_back(call) : &calls_[entry->second];
      }
      is_inside_users &= frame != site.unskipped_frame && frame != site.unskipped_library_frame;
      const model::SourceFile::Line* const line = site.process->line_of(*frame);
      if (!line || is_inside_users || frame->kind != model::FrameKind::python) continue;
      call.is_in_inner_loop |=
          std::ranges::count(line->blocks, log::Block::Kind::loop, &log::Block::kind) != 0;
      call.is_conditional |= !line->blocks.empty() && line->blocks.back().kind >= log::Block::Kind::condition;
      call.is_in_plain_function = true;
    }
    return nullptr;
  });
}

void Passes::count(const model::Site& site, uint64_t times) {
  Call* const call = call_of(site);
  if (call) return void(call->count += times);
  // Such a command may be what parts the passes.
  if (!is_occasional(site)) commands_elsewhere_.get(*site.process) += times;
  if (times >= 3) recurs_elsewhere_.insert(site.process);
}

// The first with the count that most have, and of such counts the lowest. Set-up does not count.
const Passes::Call* Passes::usual_of(const std::vector<const Call*>& calls) {
  uint64_t most = 0;
  for (const Call* call : calls) most = std::max(most, call->count);
  std::map<uint64_t, std::vector<const Call*>> by_count;
  for (const Call* call : calls) {
    if (call->count >= std::min<uint64_t>(most, 3)) by_count[call->count].push_back(call);
  }
  const auto usual =
      std::ranges::max_element(by_count, {}, [](const auto& each) { return each.second.size(); });
  return usual != by_count.end() ? usual->second.front() : nullptr;
}

// A statement in no inner loop and under no condition runs once a pass, but may repeat a launch, so the
// rarest of them tells. Of those under conditions, the most frequent does.
void Passes::choose_marker(const model::Process& process) {
  std::vector<const Call*> all;
  std::map<std::string, std::vector<const Call*>> plain, conditional;
  uint64_t on_line = 0;
  for (const Call& call : calls_) {
    if (call.site->process != &process) continue;
    all.push_back(&call);
    on_line += log::is_command(call.site->kind) ? call.count : 0;
    if (call.is_in_plain_function && call.count > 1)
      (call.is_conditional ? conditional : plain)[call.site->statement()].push_back(&call);
  }
  for (const auto& [statement, calls] : plain.empty() ? conditional : plain) {
    const Call* const usual = usual_of(calls);
    if (!marker_ || (plain.empty() ? usual->count > marker_->count : usual->count < marker_->count))
      marker_ = usual;
  }
  const bool has_loop = std::ranges::any_of(all, &Call::is_in_inner_loop);
  const bool is_parted =
      on_line < 9 * commands_elsewhere_.get(process) || (has_loop && recurs_elsewhere_.contains(&process));
  if (!marker_ && !is_parted) marker_ = usual_of(all);
}

bool Passes::begins_pass(const model::Site& site) {
  Call* const call = call_of(site);
  const bool was_on_line = std::exchange(was_on_line_, call != nullptr);
  if (!call) return false;
  if (!has_met_marker_) call->comes_before_marker = true;
  const bool begins = !was_on_line || (pass_has_marker_ && call->comes_before_marker);
  pass_has_marker_ = call == marker_ || (pass_has_marker_ && !begins);
  has_met_marker_ |= call == marker_;
  return begins;
}

}  // namespace clprof::analysis
