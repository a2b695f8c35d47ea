// Exports a run with what no driver gives on demand, and prints the notices.
// Usage: made_up_timeline FORMAT OUT. tests/integration/export/test_timelines.py knows these numbers.
#include <cstdio>

#include "export/exporter.hpp"

namespace {

using namespace clprof;
using model::Kind;
using model::Site;
using model::Time;

struct Run {
  model::Model model;
  std::vector<model::HostCall> calls;
  std::vector<model::Command> commands;

  const model::Queue& queue(const model::Process& process, uint32_t number, const std::string& name = "") {
    const model::Device& device = model.add(model::Device{.host = process.host, .name = "card"});
    return model.add(model::Queue{.process = &process, .device = &device, .number = number, .name = name});
  }

  const Site* site(const model::Queue& queue, Kind kind, const std::string& name,
                   const std::string& call = "") {
    return &model.add(Site{.kind = kind,
                           .process = queue.process,
                           .queue = log::is_command(kind) ? &queue : nullptr,
                           .call = model.intern(call),
                           .name = model.intern(name)});
  }

  void call(const Site* site, uint32_t thread, Time start, Time end, uint64_t id = 0) {
    calls.push_back({.site = site, .call_id = id, .thread = thread, .start = start, .end = end, .id = id});
  }

  model::Command& command(const Site* site, Time start, Time end, uint64_t call_id = 0) {
    const auto call = std::ranges::find_if(calls, [&](const model::HostCall& each) {
      return call_id != 0 && each.id == call_id && each.site->process == site->process;
    });
    commands.push_back({.site = site,
                        .id = commands.size() + 1,
                        .call_id = call_id,
                        .launch = call_id,
                        .call_start = call != calls.end() ? call->start : model::kNoTime,
                        .start = start,
                        .duration = end - start});
    return commands.back();
  }
};

void add_ranges(Run& run, const model::Queue& queue) {
  run.call(run.site(queue, Kind::range, "inner"), 7, 0, 50);
  run.call(run.site(queue, Kind::range, "outer", "my domain"), 7, 0, 100);
  run.call(run.site(queue, Kind::range, "astride"), 7, 60, 150);
  run.call(run.site(queue, Kind::range, "next"), 7, 100, 120);
  run.call(run.site(queue, Kind::mark, "here"), 7, 110, 110);
  run.call(run.site(queue, Kind::sync, "", "stuck"), 8, 900, model::kNoTime);
  run.call(run.site(queue, Kind::allocation, "", "refused"), 8, 800, 810);
  run.calls.back().error = -4;
  const Site* const deep = run.site(queue, Kind::range, "deep");
  for (Time depth = 0; depth < 300; ++depth) run.call(deep, 9, depth, 1000 - depth);
}

// One launch, whose commands partly overlap. The first seems to start before it.
void add_graph(Run& run, const model::Queue& queue) {
  run.call(run.site(queue, Kind::kernel, "", "launch graph"), 7, 200, 210, 1);
  run.command(run.site(queue, Kind::kernel, "third"), 400, 600, 1);
  run.command(run.site(queue, Kind::kernel, "second"), 300, 500, 1);
  run.command(run.site(queue, Kind::kernel, "first"), 190, 400, 1);
  run.command(run.site(queue, Kind::marker, "instant"), 400, 400, 1);

  Site described = *run.site(queue, Kind::kernel, "described", "launch");
  described.operators = run.model.intern("aten::mm");
  described.users_frame =
      &run.model.frames.emplace_back(model::Frame{.file = run.model.intern("train.py"), .line = 12});
  const Site* const site = &run.model.add(described);
  run.call(site, 8, 700, 710, 2);
  model::Command& command = run.command(site, 700, 720, 2);
  command.shape = {.global = {100, 8, 1}, .block = {16, 8, 1}};
  command.ranges = run.model.intern("step > forward");

  run.command(site, model::kNoTime, model::kNoTime).status = model::Status::unfinished;
  run.command(site, model::kNoTime, model::kNoTime).status = model::Status::invalid;
}

void add_awkward_names(Run& run, const model::Queue& queue) {
  Time time = 0;
  for (const std::string& name : {std::string("\"},{\\\n\t\x01'; --\\"), std::string("a\xff😀核"),
                                  std::string("=1+1"), std::string(65'536, 'x')}) {
    run.command(run.site(queue, Kind::kernel, name), time, time + 5);
    time += 10;
  }
}

// Every fraction of a microsecond, a day into the run.
void add_fractions(Run& run, const model::Queue& queue) {
  const Site* const site = run.site(queue, Kind::kernel, "fraction");
  Time time = 86'400'000'000'000;
  for (Time duration = 1; duration <= 2000; time += duration++) run.command(site, time, time + duration);
}

void make_up(Run& run) {
  const model::Process& first = run.model.add(model::Process{.host = "a",
                                                             .pid = 7,
                                                             .rank = 0,
                                                             .command = "train",
                                                             .thread_names = {{8, "loader \"\xff"}},
                                                             .end = 1000});
  const model::Queue& compute = run.queue(first, 1, "compute");
  add_ranges(run, compute);
  add_graph(run, compute);
  add_awkward_names(run, run.queue(first, 2));
  add_fractions(run, run.queue(first, 3));

  // The same pid, thread and call id on another host.
  const model::Queue& twin =
      run.queue(run.model.add(model::Process{.host = "b", .pid = 7, .rank = 1, .command = "train"}), 1);
  const Site* const copy = run.site(twin, Kind::copy_h2d, "twin's copy", "twin's call");
  run.call(copy, 7, 205, 215, 1);
  run.command(copy, 220, 230, 1).shape.bytes = uint64_t{5} << 30;

  // As from an old profiler's file: no pid, thread or call. More run at once than there are lanes.
  const Site* const imported =
      run.site(run.queue(run.model.add(model::Process{}), 1), Kind::kernel, "imported");
  for (Time start = 0; start < 1025; ++start) run.command(imported, start, start + 2000, 5);
}

}  // namespace

int main(int count, char** words) try {
  if (count != 3) return 2;
  Run run;
  make_up(run);
  for (const exports::Format& format : exports::formats()) {
    if (std::string_view(format.name) != words[1]) continue;
    OutputFile out(words[2]);
    const auto exporter = format.create(run.model, out, {});
    for (const model::Command& command : run.commands) exporter->command(command);
    for (const model::HostCall& call : run.calls) exporter->host_call(call);
    for (const std::string& notice : exporter->finish()) std::puts(notice.c_str());
    out.commit();
    return 0;
  }
  return 2;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
