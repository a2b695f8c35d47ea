#include "analysis/memory/roles.hpp"

#include "analysis/memory/tensor_lives.hpp"
#include "analysis/memory/words.hpp"

namespace clprof::analysis {
namespace {

using Tensor = TensorLives::Tensor;
using Tensors = TensorLives::Tensors;
using Survival = TensorLives::Survival;

enum class Purpose : uint8_t {
  parameters,
  gradients,
  optimizer,
  activations,
  inputs,
  buffers,
  casts,
  backward_temporaries,
  optimizer_temporaries,
  fsdp,
  ddp,
  workspaces,
  kept,
  unknown,
  no_stack,
  unrecorded,
  overwritten,
  not_tensors
};
constexpr size_t kNamedRoles = 4;

// In the order of Purpose.
constexpr auto kPurposes = std::to_array<RolePart>({
    {"parameters", "parameters", "parameters", false},
    {"gradients", "gradients", "gradients", false},
    {"optimizer", "optimizer", "optimizer state", false},
    {"activations", "activations", "activations", true},
    {"other", "inputs", "inputs, copied to the device again and again", true},
    {"other", "buffers", "the modules' buffers", false},
    {"other", "casts", "autocast's copies of parameters", false},
    {"other", "backward_temporaries", "temporaries of the backward pass"},
    {"other", "optimizer_temporaries", "temporaries of the optimizer's step", false},
    {"other", "fsdp", "FSDP's gathered parameters and its buffers", false},
    {"other", "ddp", "DistributedDataParallel's buckets", false},
    {"other", "workspaces", "workspaces, and caches that are made once", false},
    {"other", "kept", "results of the forward pass, kept for later steps"},
    {"other", "unknown", "made outside the model, and nothing shows what for"},
    {"other", "no_stack", "no Python stack shows what made them"},
    {"other", "unrecorded", "allocated while not recording"},
    {"other", "overwritten", "their history was overwritten; try a later --at"},
    {"other", "not_tensors", "not PyTorch's tensors, so they have no roles"},
});

bool is_product(std::string_view name) { return name.ends_with("mm") || name.ends_with("matmul"); }

// cuBLAS takes its workspace from inside the first product of each thread, just after that one's result.
bool is_made_once(const Tensor& tensor) {
  if (tensor.has_successor) return false;
  if (tensor.site_ran_later && (!tensor.is_freed || tensor.passes_outlived >= 2)) return true;
  return tensor.maker == Maker::forward &&
         (tensor.later_visits >= 2 ||
          (!tensor.is_freed && tensor.follows_its_sites && is_product(tensor.site->innermost_operator())));
}

bool may_be_autocasts(const Tensor& tensor) {
  const std::string_view outer = tensor.site->outermost_operator();
  return tensor.site->innermost_operator() == "aten::empty_strided" &&
         (outer == "aten::linear" || outer.starts_with("aten::conv") || is_product(outer));
}

// By its own life alone.
Purpose purpose_of(const Tensor& tensor) {
  const bool is_left = tensor.survival != Survival::no;
  switch (tensor.maker) {
    case Maker::model_setup: return Purpose::parameters;
    case Maker::buffer_setup: return Purpose::buffers;
    case Maker::fsdp_gather: return Purpose::fsdp;
    case Maker::ddp: return Purpose::ddp;
    case Maker::fsdp:
      // The shards of the gradients need not have the sizes of those of the parameters.
      return tensor.survival == Survival::yes || (is_left && !tensor.is_freed) ? Purpose::gradients
                                                                               : Purpose::fsdp;
    case Maker::backward:
      return !is_left               ? Purpose::backward_temporaries
             : is_made_once(tensor) ? Purpose::workspaces
                                    : Purpose::gradients;
    case Maker::optimizer:
      return tensor.outlives_step          ? Purpose::optimizer
             : tensor.is_freed_in_backward ? Purpose::activations
                                           : Purpose::optimizer_temporaries;
    case Maker::forward:
    case Maker::unknown:
    case Maker::no_stack: break;
  }
  if (!tensor.site->module && tensor.of_site->turns_over && tensor.site->outermost_operator() == "aten::to")
    return Purpose::inputs;
  // Newer releases take a workspace for each product.
  if (tensor.is_scratch && !tensor.has_successor && is_product(tensor.site->innermost_operator()))
    return Purpose::workspaces;
  if (tensor.is_freed_in_backward) return Purpose::activations;
  if (tensor.maker != Maker::forward)
    return tensor.maker == Maker::unknown ? Purpose::unknown : Purpose::no_stack;
  // The last step's output is usually alive until this step's replaces it.
  return is_made_once(tensor)          ? Purpose::workspaces
         : tensor.passes_outlived >= 2 ? Purpose::kept
                                       : Purpose::activations;
}

struct Judged {
  const Tensor* tensor;
  Purpose purpose;
};
using Sizes = std::multiset<int64_t>;

// Pairs tensors with sizes, each at most once. Returns the tensors that are left, and leaves the sizes that
// are.
std::vector<Judged*> unpaired(std::vector<Judged*> tensors, Sizes& sizes) {
  for (const bool is_exact : {true, false}) {
    std::erase_if(tensors, [&](const Judged* each) {
      const int64_t bytes = each->tensor->bytes, slack = is_exact ? 0 : slack_of(bytes);
      const auto found = sizes.lower_bound(std::max(bytes - slack, slack + 1));
      if (found == sizes.end() || *found > bytes + slack) return false;
      sizes.erase(found);
      return true;
    });
  }
  return tensors;
}

// The tensors that one process held on one device at one moment. A parameter, its gradient and its cast tell
// of each other by their sizes. Where more tensors have the size than can be paired, it makes no difference
// to the bytes which of them are.
class Judge {
 public:
  Judge(const TensorLives& lives, const Tensors& held, const model::Device& device) {
    for (const auto& tensor : held) {
      if (tensor->device == &device) all_.push_back({tensor.get(), purpose_of(*tensor)});
    }
    std::ranges::sort(all_, {}, [](const Judged& each) {
      const Tensor& tensor = *each.tensor;
      return std::tuple(tensor.survival != Survival::yes, tensor.is_freed, tensor.pass, tensor.site->index,
                        tensor.bytes);
    });
    const Sizes gradients = sizes_of_gradients(lives, device);
    // The parameters may then be among the tensors that are unseen.
    if (lives.has_unseen()) {
      check_gradients(gradients);
      find_casts(gradients);
      return;
    }
    find_parameters(gradients);
    Sizes parameters;
    for (const Judged* each : those(Purpose::parameters)) parameters.insert(each->tensor->bytes);
    check_gradients(parameters);
    find_casts(parameters);
  }

  const std::vector<Judged>& all() const { return all_; }

 private:
  std::vector<Judged*> those(Purpose purpose, bool (*is_wanted)(const Tensor&) = nullptr) {
    std::vector<Judged*> found;
    for (Judged& each : all_) {
      if (each.purpose == purpose && (!is_wanted || is_wanted(*each.tensor))) found.push_back(&each);
    }
    return found;
  }

  // What was freed at the very end of the pass counts only where there is nothing better to go by.
  Sizes sizes_of_gradients(const TensorLives& lives, const model::Device& device) {
    Sizes sure, unsure;
    for (const auto& tensor : lives.survivors()) {
      if (tensor->device != &device || purpose_of(*tensor) != Purpose::gradients) continue;
      (tensor->survival == Survival::yes || !tensor->is_freed ? sure : unsure).insert(tensor->bytes);
    }
    return sure.empty() && those(Purpose::parameters).empty() ? unsure : sure;
  }

  static void give_paired(Purpose purpose, const std::vector<Judged*>& tensors, Sizes sizes) {
    if (tensors.empty()) return;
    const Purpose before = tensors.front()->purpose;
    for (Judged* each : tensors) each->purpose = purpose;
    for (Judged* each : unpaired(tensors, sizes)) each->purpose = before;
  }

  // For those that no known code has made.
  void find_parameters(Sizes gradients) {
    unpaired(those(Purpose::parameters), gradients);
    give_paired(Purpose::parameters,
                those(Purpose::unknown,
                      [](const Tensor& tensor) {
                        return tensor.passes_outlived != 0 && !tensor.of_site->turns_over;
                      }),
                std::move(gradients));
  }

  // One with no parameter of its size stays a gradient only if it surely outlived the pass, and is no
  // workspace.
  void check_gradients(Sizes parameters) {
    for (Judged* each : unpaired(
             those(Purpose::gradients, [](const Tensor& tensor) { return tensor.maker == Maker::backward; }),
             parameters)) {
      const Tensor& tensor = *each->tensor;
      if (!tensor.is_freed && !tensor.has_successor && is_product(tensor.site->innermost_operator())) {
        each->purpose = Purpose::workspaces;
      } else if (tensor.survival != Survival::yes) {
        each->purpose = Purpose::backward_temporaries;
      }
    }
  }

  void find_casts(const Sizes& parameters) {
    constexpr int64_t kSmallestBlock = 512;
    Sizes halves;
    for (const int64_t bytes : parameters) halves.insert((bytes / kSmallestBlock + 1) / 2 * kSmallestBlock);
    give_paired(Purpose::casts, those(Purpose::activations, may_be_autocasts), std::move(halves));
  }

  std::vector<Judged> all_;
};

// Follows all tensors through the run, and notes those that each device held at its moment.
class RoleMeter final : public model::Visitor {
 public:
  explicit RoleMeter(const MemoryUse& use) : use_(use) {
    for (const DeviceUseOfMemory& device : use.devices) moments_[device.totals.device].pool = &device.own;
  }

  void command(const model::Command& command) override { timeline_.command(command); }
  void host_call(const model::HostCall& call) override {
    if (call.site->kind == model::Kind::range && call.site->name->starts_with("Optimizer.step#"))
      timeline_.host_call(call);
  }
  void memory(const MemoryChange& change) override {
    if (change.level == MemoryLevel::tensors && change.error == 0) timeline_.memory(change);
  }

  // Call once, after the reading.
  std::vector<DeviceRoles> result() {
    makers_.emplace(*use_.model);
    timeline_.play<model::kLaunches | model::kOtherCalls | model::kMemoryChanges>(
        "Following tensors",
        model::Overloaded{
            [&](const model::Launch& launch) { lives_of(*launch.site->process).take(launch); },
            [&](const model::HostCall& call) { lives_of(*call.site->process).take_optimizer_step(call); },
            [&](const MemoryChange& change) { take(change); }});
    for (auto& [process, lives] : lives_) lives.finish();
    std::vector<DeviceRoles> all;
    all.reserve(use_.devices.size());
    for (const DeviceUseOfMemory& device : use_.devices) all.push_back(roles_of(device));
    return all;
  }

 private:
  struct AtMoment {
    const MemoryPool* pool = nullptr;
    int64_t bytes = 0;
    std::set<size_t> processes;
    std::map<size_t, Tensors> held;  // by process
    bool is_noted = false;
  };

  TensorLives& lives_of(const model::Process& process) {
    return lives_.try_emplace(process.index, *makers_).first->second;
  }

  void note(AtMoment& moment) {
    if (std::exchange(moment.is_noted, true)) return;
    for (const size_t process : moment.processes)
      std::ranges::move(lives_.at(process).alive(), std::back_inserter(moment.held[process]));
  }

  // Several changes may have the time of the moment, so the bytes tell which of them is meant.
  void take(const MemoryChange& change) {
    const auto found = moments_.find(change.device);
    if (found == moments_.end()) return;
    AtMoment& moment = found->second;
    const bool is_at_end = use_.moment == Moment::end, is_exit = change.cause == MemoryChange::Cause::exit;
    if (!is_at_end && change.time + is_exit > moment.pool->time) note(moment);
    moment.processes.insert(change.process->index);
    std::shared_ptr<Tensor> freed = lives_of(*change.process).take(change);
    moment.bytes = saturating_add(moment.bytes, change.bytes);
    if (is_at_end && change.bytes > 0) moment.held.clear();
    if (is_at_end && is_exit && freed) moment.held[change.process->index].push_back(std::move(freed));
    if (use_.moment != Moment::time && !is_at_end && change.time == moment.pool->time &&
        moment.bytes == moment.pool->held)
      note(moment);
  }

  DeviceRoles roles_of(const DeviceUseOfMemory& device) {
    AtMoment& moment = moments_.at(device.totals.device);
    note(moment);
    DeviceRoles roles{{kPurposes.begin(), kPurposes.end()}};
    std::array<int64_t, kPurposes.size()> largest{};
    int64_t rest = device.own.held;
    bool is_overwritten = false;
    for (const size_t process : moment.processes) {
      const TensorLives& lives = lives_.at(process);
      is_overwritten |= device.own.time < use_.model->processes[process].detail_from;
      for (const Judge judge(lives, moment.held[process], *device.totals.device);
           const auto& [tensor, purpose] : judge.all()) {
        const auto index = static_cast<size_t>(purpose);
        roles.parts[index].held.add({tensor->bytes, 1});
        rest = saturating_add(rest, -tensor->bytes);
        if (tensor->bytes > largest[index])
          std::tie(largest[index], roles.parts[index].site) = std::pair(tensor->bytes, tensor->site);
      }
      std::optional<int64_t> activations;
      for (const Judge judge(lives, lives.before_backward(), *device.totals.device);
           const auto& [tensor, purpose] : judge.all())
        activations =
            saturating_add(activations.value_or(0), purpose == Purpose::activations ? tensor->bytes : 0);
      roles.activations_before_backward = std::max(roles.activations_before_backward, activations);
    }
    const Purpose of_rest = device.own.level != MemoryLevel::tensors ? Purpose::not_tensors
                            : is_overwritten                         ? Purpose::overwritten
                                                                     : Purpose::unrecorded;
    roles.parts[static_cast<size_t>(of_rest)].held.bytes = rest;
    std::erase_if(roles.parts, [](const RolePart& part) { return part.held.bytes <= 0; });
    std::ranges::stable_sort(roles.parts, std::greater(),
                             [](const RolePart& part) { return part.held.bytes; });
    return roles;
  }

  const MemoryUse& use_;
  model::Timeline timeline_{model::kLaunches | model::kOtherCalls | model::kMemoryChanges};
  std::optional<Makers> makers_;
  std::map<size_t, TensorLives> lives_;  // by process
  std::map<const model::Device*, AtMoment> moments_;
};

// All five, the largest first.
std::vector<MemoryRow> rows_by_role(const DeviceRoles& roles) {
  std::vector<MemoryRow> rows;
  for (const RolePart& each : std::span(kPurposes).first(kNamedRoles + 1)) rows.push_back({each.role});
  for (const RolePart& part : roles.parts) {
    MemoryRow& row = *std::ranges::find(rows, std::string_view(part.role), &MemoryRow::name);
    row.held.add(part.held);
    if (!row.site) row.site = part.site;
  }
  std::ranges::stable_sort(rows, std::greater(), [](const MemoryRow& row) { return row.held.bytes; });
  return rows;
}

}  // namespace

int64_t DeviceRoles::bytes_that_grow(std::optional<bool> grows) const {
  int64_t bytes = 0;
  for (const RolePart& part : parts)
    bytes = saturating_add(bytes, part.grows_with_batch == grows ? part.held.bytes : 0);
  return bytes;
}

MemoryRoles measure_memory_roles(model::Trace& trace, MemoryQuestion question) {
  question.by = kMemoryKeys.front();
  MemoryRoles roles{measure_memory(trace, question)};
  MemoryUse& use = roles.answer.use;
  RoleMeter meter(use);
  if (std::ranges::any_of(
          use.devices, [](const DeviceUseOfMemory& each) { return each.own.level == MemoryLevel::tensors; }))
    trace.read({&meter});
  roles.of_devices = meter.result();
  for (size_t i = 0; i < use.devices.size(); ++i) use.devices[i].own.rows = rows_by_role(roles.of_devices[i]);
  use.by = kByRole;
  use.headline = headline_of(use);
  const auto has_unrecorded = [](const DeviceRoles& device) {
    const char* const key = kPurposes[static_cast<size_t>(Purpose::unrecorded)].key;
    return std::ranges::count(device.parts, key, &RolePart::key) != 0;
  };
  if (std::ranges::any_of(roles.of_devices, has_unrecorded))
    use.limits.emplace(
        use.limits.begin(),
        "Tensors from before the recording have no role, and the parameters and the optimizer's state are "
        "usually among them. To see those, record from before the model is moved to the device.");
  return roles;
}

}  // namespace clprof::analysis
