#include "analysis/memory/tensor_lives.hpp"
#include "symbols/owners.hpp"

namespace clprof::analysis {
namespace {

struct KnownMaker {
  std::string_view file, function;  // a part of each
  Maker maker;
};

// The first that matches a frame counts.
constexpr auto kKnownMakers = std::to_array<KnownMaker>({
    {"torch/nn/parameter.py", "__deepcopy__", Maker::model_setup},
    {"transformers/modeling_utils.py", "_load_state_dict_into", Maker::model_setup},
    {"accelerate/utils/modeling.py", "set_module_tensor_to_device", Maker::model_setup},
    {"torch/distributed/fsdp/", "_get_shard", Maker::model_setup},
    {"torch/distributed/fsdp/", "flatten_tensors", Maker::model_setup},
    {"torch/distributed/fsdp/", "_init_sharded_param", Maker::model_setup},
    {"torch/distributed/fsdp/", "reset_sharded_param", Maker::model_setup},
    {"torch/distributed/fsdp/", "_move_states_to_device", Maker::buffer_setup},
    {"torch/distributed/fsdp/", "unshard", Maker::fsdp_gather},
    {"torch/distributed/fsdp/", "all_gather", Maker::fsdp_gather},
    {"torch/nn/parallel/distributed.py", "_ddp_init_helper", Maker::ddp},
    {"torch/nn/parallel/distributed.py", "_pre_forward", Maker::ddp},
    {"torch/optim/swa_utils.py", "", Maker::unknown},
    {"torch/optim/", "", Maker::optimizer},
});

bool has_part(std::string_view text, std::string_view part) { return text.find(part) != std::string::npos; }

bool is_moving_module(const model::Frame& frame) {
  return symbols::bare_name(frame) == "_apply" && frame.file->ends_with("torch/nn/modules/module.py");
}

const model::Frame* innermost_moving(const model::Frame* frame) {
  while (frame && !is_moving_module(*frame)) frame = frame->caller;
  return frame;
}

// What lies outside such a frame is only running the model, as a wrapper or an optimizer with a closure does.
bool runs_model(const model::Frame& frame) {
  return frame.module || frame.kind == model::FrameKind::backward || symbols::bare_name(frame) == "forward" ||
         has_part(symbols::bare_name(frame), "closure");
}

}  // namespace

Makers::Makers(const model::Model& model) {
  for (const model::Site& site : model.sites) {
    if (site.backward && site.backward->caller) differentiated_.insert(site.backward->caller);
    const model::Frame* const frame =
        site.to_memory == model::Memory::tensor ? innermost_moving(site.stack) : nullptr;
    if (!frame) continue;
    uint32_t& first = first_moving_line_.try_emplace(frame->file, frame->line).first->second;
    first = std::min(first, frame->line);
  }
}

// `no_stack` if the frame says nothing.
Maker Makers::of_frame(const model::Frame& frame, const model::Site& site) const {
  // Module.to() and its like move the parameters first, and the buffers on a later line.
  if (is_moving_module(frame)) {
    const auto first = first_moving_line_.find(frame.file);
    return first == first_moving_line_.end() || frame.line == first->second ? Maker::model_setup
                                                                            : Maker::buffer_setup;
  }
  for (const auto& [file, function, maker] : kKnownMakers) {
    if (has_part(*frame.file, file) && has_part(symbols::bare_name(frame), function)) return maker;
  }
  const model::SourceFile::Line* const line = site.process->line_of(frame);
  if (line && line->text && has_part(*line->text, "Parameter(")) return Maker::model_setup;
  if (line && line->text && has_part(*line->text, "register_buffer(")) return Maker::buffer_setup;
  // PyTorch's own layers make their parameters empty, and their buffers filled.
  if (symbols::bare_name(frame) == "__init__" && has_part(*frame.file, "torch/nn/modules/"))
    return site.outermost_operator() == "aten::empty" ? Maker::model_setup : Maker::buffer_setup;
  return Maker::no_stack;
}

Maker Makers::of(const model::Site& site) const {
  const model::Frame* line = nullptr;
  bool is_in_fsdp = false;
  for (const model::Frame* frame = site.stack; frame && !runs_model(*frame); frame = frame->caller) {
    if (frame->kind != model::FrameKind::python) continue;
    if (!line) line = frame;
    is_in_fsdp |= has_part(*frame->file, "torch/distributed/fsdp/");
    if (const Maker maker = of_frame(*frame, site); maker != Maker::no_stack) return maker;
  }
  if (is_in_fsdp) return Maker::fsdp;
  if (site.backward) return site.is_recomputation ? Maker::forward : Maker::backward;
  for (const model::Frame* frame = site.stack; frame && !line; frame = frame->caller) {
    if (frame->kind == model::FrameKind::python) line = frame;
  }
  return site.module || differentiated_.contains(line) ? Maker::forward
         : line                                        ? Maker::unknown
                                                       : Maker::no_stack;
}

}  // namespace clprof::analysis
