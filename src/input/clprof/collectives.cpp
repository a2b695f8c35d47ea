#include "input/clprof/collectives.hpp"

namespace clprof::input {

// The transfers of an NCCL group share a kernel, which stands for the first of them, with the bytes of all.
void Collectives::record(const log::Entry& entry) {
  const auto record = entry.as<log::CollectiveRecord>();
  if (!record) return;
  const Collective collective{
      .group = record->group, .number = record->number, .bytes = record->bytes, .ranks = record->ranks};
  if (record->call != 0) {
    by_call_[record->call] = collective;
  } else if (const auto [grouped, is_first] = by_thread_.try_emplace(entry.thread, collective); !is_first) {
    grouped->second.bytes += collective.bytes;
  }
}

void Collectives::match(uint64_t id, const HostCall& call) {
  if (log::is_command(call.site->kind)) {
    // With one rank, NCCL launches no kernel of its own.
    const bool may_be_nccls = call.site->kind == Kind::kernel && call.error == 0 && call.call_id != 0;
    auto transfer = may_be_nccls ? by_thread_.extract(call.thread) : decltype(by_thread_)::node_type();
    if (transfer && call.site->communicates) by_call_[id] = transfer.mapped();
  } else if (auto node = by_call_.extract(id)) {
    Collective& collective = node.mapped();
    collective.site = call.site;
    collective.thread = call.thread;
    collective.start = call.start;
    collective.end = call.end;
    visitor_.collective(collective);
  }
}

void Collectives::kernel(uint64_t id, Command& command) {
  auto node = by_call_.extract(id);
  Collective collective = node ? node.mapped() : Collective();
  command.shape.bytes = collective.bytes;
  const bool has_run = command.status == Status::ok;
  if (!has_run && (command.status != Status::unfinished || command.call_start == kNoTime)) return;
  collective.site = command.site;
  collective.thread = command.thread;
  collective.start = has_run ? command.start : command.call_start;
  collective.end = has_run ? command.end() : kNoTime;
  visitor_.collective(collective);
}

}  // namespace clprof::input
