#pragma once

#include <map>

#include "input/open.hpp"
#include "log/write/chunk_writer.hpp"
#include "log/write/log_file.hpp"

namespace clprof::test {

using log::Kind;

// Writes a log through the real writer, with one device and two queues. Host times count from its start.
class MadeUpLog {
 public:
  static constexpr uint64_t kStart = 5'000'000'000;
  static constexpr uint64_t kWall = 1'700'000'000'000'000'000;

  explicit MadeUpLog(const std::string& path, log::ProcessRecord process = {.pid = 7, .host = "node"},
                     log::FileOptions options = {})
      : file(path, std::hash<std::string>()(path), options),
        definitions(file, 0, kStart),
        events(file, 1, kStart) {
    process.start_time = kStart;
    if (process.start_wall_time == 0) process.start_wall_time = kWall;
    definitions.record(process);
    definitions.record(log::DeviceRecord{.id = 1, .name = "card"});
    for (const uint32_t id : {1, 2})
      definitions.record(log::QueueRecord{.id = id, .device = 1, .number = id});
    events.set_thread(70);
  }

  uint32_t site(const std::string& name, Kind kind = Kind::kernel, uint32_t queue = 1,
                log::Shape shape = {}) {
    return define(
        {.kind = kind, .call = string("enqueue"), .name = string(name), .queue = queue, .shape = shape});
  }

  uint32_t define(log::SiteRecord site) {
    site.id = ++sites_;
    definitions.record(site);
    return sites_;
  }

  uint32_t string(const std::string& text) {
    if (text.empty()) return 0;
    const auto [entry, is_new] = strings_.try_emplace(text, strings_.size() + 1);
    if (is_new) definitions.string(entry->second, text);
    return entry->second;
  }

  uint64_t launch(uint32_t site, uint64_t start, uint64_t end) {
    events.call(++calls_, site, nullptr, kStart + start, kStart + end);
    return calls_;
  }

  uint64_t next_call() const { return calls_ + 1; }

  // A command on a device whose clock reads the same as the run's axis.
  void command(uint32_t site, uint64_t called, uint64_t start, uint64_t end) {
    events.completion(launch(site, called, called), {called, called, start, end});
  }

  void finish() {
    file.raise_status(log::Status::alive_ns, events.latest_time() - kStart);
    file.raise_status(log::Status::ended, 1);
    file.finish();
  }

  log::LogFile file;
  log::ChunkWriter definitions;
  log::ChunkWriter events;

 private:
  std::map<std::string, uint32_t> strings_;
  uint32_t sites_ = 0;
  uint64_t calls_ = 0;
};

struct Collected final : model::Visitor {
  explicit Collected(model::Trace& trace) { trace.read({this}); }
  void command(const model::Command& command) override { commands.push_back(command); }
  void host_call(const model::HostCall& call) override { calls.push_back(call); }
  void dependency(const model::Dependency& dependency) override { dependencies.push_back(dependency); }
  bool wants_waits() const override { return true; }
  void wait(const model::Wait& wait) override { waits.push_back(wait); }
  void message(const model::Message& message) override { messages.push_back(message); }

  std::vector<model::Wait> waits;
  std::vector<model::Message> messages;
  std::vector<model::Dependency> dependencies;
  std::vector<model::Command> commands;
  std::vector<model::HostCall> calls;
};

}  // namespace clprof::test
