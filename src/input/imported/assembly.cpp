#include "input/imported/assembly.hpp"

#include <algorithm>

#include "model/families.hpp"
#include "support/error.hpp"
#include "symbols/attribution.hpp"

namespace clprof::input {
namespace {

uint64_t word(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }
uint64_t word(uint32_t high, uint32_t low) { return uint64_t{high} << 32 | low; }

}  // namespace

const std::string* Assembly::text(Text text) {
  if (text >= in_model_.size()) in_model_.resize(text + 1);
  if (!in_model_[text]) in_model_[text] = model_.intern(texts_[text]);
  return in_model_[text];
}

const Device& Assembly::device(uint32_t number) {
  const auto described = setting_.devices.find(number);
  Device wanted = described != setting_.devices.end() ? described->second
                                                      : Device{.api = setting_.api, .ordinal = number};
  if (wanted.name.empty()) wanted.name = "unknown device";
  wanted.host = process_.host;
  if (wanted.host.empty()) wanted.rank = process_.rank;
  const Device& known = model_.add(std::move(wanted));
  if (std::ranges::count(used_devices_, &known) == 0) used_devices_.push_back(&known);
  return known;
}

const Queue& Assembly::queue(const Work& work) {
  const bool is_paging = work.kind == Kind::migrate;
  const Queue*& queue = queues_[{work.device, word(work.context, work.stream), is_paging}];
  if (!queue) {
    queue = &model_.add(Queue{.process = &process_,
                              .device = &device(work.device),
                              .number = work.stream,
                              .context = work.context,
                              .name = is_paging ? "unified memory" : ""});
  }
  return *queue;
}

const Frame* Assembly::frame(Frame wanted) {
  constexpr uint32_t kDeepest = 4096;
  if (wanted.caller && wanted.caller->depth == kDeepest) wanted.caller = nullptr;
  const Frame*& frame = frames_[{word(wanted.caller), word(wanted.function), word(wanted.file),
                                 wanted.module ? word(wanted.module) : word(wanted.shapes),
                                 word(wanted.line, wanted.first_line),
                                 word(wanted.thread, static_cast<uint32_t>(wanted.kind))}];
  if (frame) return frame;
  if (frames_.size() > kMostFrames)
    throw Error("{}: has over {} different stacks, which is too many", path_, kMostFrames);
  wanted.depth = wanted.caller ? wanted.caller->depth + 1 : 1;
  wanted.binary = text(0);
  if (!wanted.file) wanted.file = text(0);
  symbols::name_recomputation(wanted);
  return frame = &model_.frames.emplace_back(wanted);
}

const Site& Assembly::site(Site wanted) {
  const uint32_t small = static_cast<uint32_t>(wanted.kind) | static_cast<uint32_t>(wanted.from_memory) << 8 |
                         static_cast<uint32_t>(wanted.to_memory) << 16 | uint32_t{wanted.blocking} << 24;
  const Site*& site =
      sites_[{word(wanted.symbol), word(wanted.call), word(wanted.queue) | word(wanted.allocates_on),
              word(wanted.stack), word(wanted.launch_stack), wanted.flops,
              word(wanted.static_shared, wanted.registers), word(wanted.graph, wanted.call_number), small}];
  if (site) return *site;
  if (sites_.size() > kMostSites)
    throw Error("{}: has over {} different kernels, ranges and places that they are in, which is too many",
                path_, kMostSites);
  wanted.api = wanted.queue ? wanted.queue->device->api : setting_.api;
  wanted.process = &process_;
  if (!wanted.call) wanted.call = text(0);
  if (!wanted.symbol || wanted.symbol->empty())
    wanted.symbol = model_.intern(std::string(default_name(wanted.kind)));
  wanted.name = is_annotation(wanted.kind) ? wanted.symbol : names_.demangled(wanted.symbol);
  wanted.communicates = wanted.kind == Kind::kernel && is_communication_kernel(*wanted.name);
  wanted.operators = names_.path(symbols::operator_names(wanted.stack));
  symbols::place_in_torch_model(wanted);
  return *(site = all_sites_.emplace_back(&model_.add(wanted)));
}

const HostStack& Assembly::host_stack(const Frame* innermost) {
  HostStack*& stack = host_stacks_[innermost];
  if (!stack) stack = &model_.add(HostStack{.process = &process_, .innermost = innermost});
  return *stack;
}

void Assembly::find_lines() {
  symbols::Attribution attribution(model_, process_, all_sites_);
  for (const auto& [innermost, stack] : host_stacks_) attribution.attribute(*stack);
}

}  // namespace clprof::input
