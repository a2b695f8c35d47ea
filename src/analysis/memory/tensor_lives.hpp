// Where each of PyTorch's tensors was made, and what became of it. This is the evidence for its role.
#pragma once

#include <memory>
#include <unordered_map>

#include "model/timeline.hpp"

namespace clprof::analysis {

// What a stack says of the tensors that it allocates.
enum class Maker : uint8_t {
  no_stack,
  unknown,
  model_setup,  // a parameter is made, loaded, moved or sharded
  buffer_setup,
  forward,
  backward,
  optimizer,
  fsdp_gather,
  fsdp,
  ddp
};

class Makers {
 public:
  // After the run has been read.
  explicit Makers(const model::Model& model);
  Maker of(const model::Site& site) const;

 private:
  Maker of_frame(const model::Frame& frame, const model::Site& site) const;

  std::unordered_set<const model::Frame*> differentiated_;    // stacks whose operators had a backward pass
  std::map<const std::string*, uint32_t> first_moving_line_;  // in Module._apply, by its file
};

// Above 1 MiB, PyTorch's allocator may hand out up to 1 MiB more than was asked for.
constexpr int64_t slack_of(int64_t bytes) { return bytes > 1 << 20 ? 1 << 20 : 0; }

// The tensors of one process. It keeps only those that are alive, or that a caller holds.
class TensorLives {
 public:
  struct SiteLife {
    Maker maker = Maker::unknown;
    uint64_t visits = 0;  // runs of allocations with no other site's between them
    uint64_t last_pass = 0;
    bool has_freed = false;
    bool turns_over = false;  // it has allocated after one of its tensors was freed
    struct Size {
      uint64_t alive = 0, allocations = 0;
    };
    std::map<int64_t, Size> sizes;  // of its live tensors; `allocations` counts those of about that size
  };

  // Whether a tensor of the backward pass was left when that ended.
  enum class Survival : uint8_t { no, maybe, yes };

  struct Tensor {
    const model::Site* site = nullptr;
    const model::Device* device = nullptr;
    SiteLife* of_site = nullptr;
    int64_t bytes = 0;
    Maker maker = Maker::unknown;
    bool follows_its_sites = false;                 // the allocation before it was by the same site
    model::Time step_end = model::kNoTime;          // of the optimizer's step that it was made in
    uint64_t pass = 0, visit = 0, allocations = 0;  // these counters when it was made

    // The rest is known once it is freed, or after `finish`.
    Survival survival = Survival::no;
    bool is_freed = false;
    bool is_freed_in_backward = false;
    bool is_scratch = false;  // its site made a result, then it, and freed it before doing anything else
    bool outlives_step = false;
    bool has_successor = false;   // its site made another of its size while it lived
    bool site_ran_later = false;  // after a backward pass had ended
    uint64_t later_visits = 0;
    uint64_t passes_outlived = 0;
  };
  using Tensors = std::vector<std::shared_ptr<Tensor>>;

  explicit TensorLives(const Makers& makers) : makers_(makers) {}

  // In order of time.
  void take(const model::Launch& launch);
  void take_optimizer_step(const model::HostCall& range);
  // Returns the tensor that it frees, if any.
  std::shared_ptr<Tensor> take(const model::MemoryChange& change);
  void finish();

  Tensors alive() const;
  // What was alive when the fullest backward pass began.
  const Tensors& before_backward() const { return before_backward_; }
  // What was left by the backward pass that left the most.
  const Tensors& survivors() const { return survivors_; }
  // Whether the process had tensors that were allocated outside the recording.
  bool has_unseen() const { return has_unseen_; }

 private:
  void allocate(const model::MemoryChange& change);
  void settle(Tensor& tensor) const;
  void continue_pass(const model::Site& site);
  void end_pass(Survival of_living);

  const Makers& makers_;
  std::unordered_map<const model::Site*, SiteLife> sites_;
  std::unordered_map<uint64_t, std::shared_ptr<Tensor>> alive_, made_in_pass_;  // by handle
  Tensors freed_last_;  // in this pass, since it last did something
  Tensors before_backward_, survivors_;
  std::shared_ptr<Tensor> first_of_visit_;
  int64_t bytes_ = 0, bytes_before_backward_ = 0, bytes_of_survivors_ = 0;
  uint64_t passes_ = 0;  // that have ended
  model::Time step_end_ = -1;
  uint32_t asker_ = 0;  // the thread that called backward()
  bool is_in_pass_ = false;
  bool has_unseen_ = false;
};

}  // namespace clprof::analysis
