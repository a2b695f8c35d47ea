#include "analysis/memory/tensor_lives.hpp"

#include <utility>

#include "support/units.hpp"

namespace clprof::analysis {
namespace {

bool is_of_backward(const model::Site& site) { return site.backward && !site.is_recomputation; }

}  // namespace

// Nothing marks the end of a backward pass. It is over once the thread that asked for it does something else.
void TensorLives::take(const model::Launch& launch) {
  if (launch.site->backward) return continue_pass(*launch.site);
  if (asker_ == 0 || launch.thread == asker_) end_pass(Survival::yes);
}

void TensorLives::take_optimizer_step(const model::HostCall& range) {
  end_pass(Survival::yes);
  step_end_ = std::max(step_end_, range.end == model::kNoTime ? model::kLongestRun : range.end);
}

void TensorLives::continue_pass(const model::Site& site) {
  asker_ = site.backward->thread;
  for (const auto& tensor : freed_last_) tensor->is_freed_in_backward = true;
  freed_last_.clear();
  // The margin keeps a slow leak from having all tensors copied in each step.
  if (std::exchange(is_in_pass_, true) || bytes_ - bytes_ / 100 <= bytes_before_backward_) return;
  before_backward_ = alive();
  bytes_before_backward_ = bytes_;
}

// What was freed after the pass's last work may have gone with the pass, or in a zero_grad() that followed
// it.
void TensorLives::end_pass(Survival of_living) {
  if (!std::exchange(is_in_pass_, false)) return;
  Tensors left = std::exchange(freed_last_, {});
  std::erase_if(
      left, [&](const auto& tensor) { return !is_of_backward(*tensor->site) || tensor->pass != passes_; });
  ++passes_;
  for (const auto& [handle, tensor] : std::exchange(made_in_pass_, {})) left.push_back(tensor);
  int64_t bytes = 0;
  for (const auto& tensor : left) {
    tensor->survival = tensor->is_freed ? Survival::maybe : of_living;
    bytes = saturating_add(bytes, tensor->bytes);
  }
  if (bytes <= bytes_of_survivors_) return;
  bytes_of_survivors_ = bytes;
  survivors_ = std::move(left);
}

void TensorLives::allocate(const model::MemoryChange& change) {
  const model::Site& site = *change.site;
  const auto [entry, is_new] = sites_.try_emplace(&site);
  SiteLife& life = entry->second;
  if (is_new) life.maker = makers_.of(site);
  if (site.backward) {
    continue_pass(site);
  } else if (life.maker == Maker::forward || life.maker == Maker::optimizer) {
    end_pass(Survival::yes);  // for where there are no launches, as in a graph's capture
  }
  const bool follows_its_sites = first_of_visit_ && first_of_visit_->site == &site;
  life.visits += !follows_its_sites;
  life.last_pass = passes_;
  life.turns_over = life.has_freed;
  SiteLife::Size& size = life.sizes[change.bytes];
  ++size.alive;
  const int64_t slack = slack_of(change.bytes);
  for (auto each = life.sizes.lower_bound(change.bytes - slack);
       each != life.sizes.end() && each->first <= change.bytes + slack; ++each)
    each->second.allocations += slack_of(each->first) == slack;

  const bool is_in_step = change.time <= step_end_;
  const auto tensor = std::make_shared<Tensor>(
      Tensor{.site = &site,
             .device = change.device,
             .of_site = &life,
             .bytes = change.bytes,
             .maker = life.maker == Maker::no_stack && is_in_step ? Maker::optimizer : life.maker,
             .follows_its_sites = follows_its_sites,
             .step_end = is_in_step ? step_end_ : model::kNoTime,
             .pass = passes_,
             .visit = life.visits,
             .allocations = size.allocations});
  alive_[change.handle] = tensor;
  if (!follows_its_sites) first_of_visit_ = tensor;
  if (is_of_backward(site)) made_in_pass_[change.handle] = tensor;
  bytes_ = saturating_add(bytes_, change.bytes);
}

void TensorLives::settle(Tensor& tensor) const {
  const SiteLife& life = *tensor.of_site;
  tensor.has_successor = life.sizes.at(tensor.bytes).allocations != tensor.allocations;
  tensor.site_ran_later = life.last_pass != tensor.pass;
  tensor.later_visits = life.visits - tensor.visit;
  tensor.passes_outlived = passes_ - tensor.pass;
  tensor.outlives_step = true;
}

std::shared_ptr<TensorLives::Tensor> TensorLives::take(const model::MemoryChange& change) {
  using Cause = model::MemoryChange::Cause;
  has_unseen_ |= !change.site;
  if (!change.site || change.cause == Cause::overwritten) return nullptr;
  if (change.count > 0) return allocate(change), nullptr;
  const auto entry = alive_.extract(change.handle);
  if (!entry) return nullptr;
  if (change.cause == Cause::exit) end_pass(Survival::maybe);
  Tensor& tensor = *entry.mapped();
  settle(tensor);
  bytes_ = saturating_add(bytes_, change.bytes);
  if (--tensor.of_site->sizes.at(tensor.bytes).alive == 0) tensor.of_site->sizes.erase(tensor.bytes);
  if (change.cause == Cause::exit) return entry.mapped();
  tensor.is_freed = tensor.of_site->has_freed = true;
  tensor.is_scratch =
      first_of_visit_->site == tensor.site && tensor.later_visits == 0 && !first_of_visit_->is_freed;
  tensor.outlives_step = change.time > tensor.step_end || tensor.passes_outlived != 0;
  made_in_pass_.erase(change.handle);
  if (is_in_pass_) freed_last_.push_back(entry.mapped());
  return entry.mapped();
}

void TensorLives::finish() {
  end_pass(Survival::maybe);
  for (const auto& [handle, tensor] : alive_) settle(*tensor);
}

TensorLives::Tensors TensorLives::alive() const {
  Tensors all;
  all.reserve(alive_.size());
  for (const auto& [handle, tensor] : alive_) all.push_back(tensor);
  return all;
}

}  // namespace clprof::analysis
