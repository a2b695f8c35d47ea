// Writes the logs of a training job of any size, through the real writer, in the current folder.
// Usage: made_up_training [NAME=VALUE...]; `settings` lists the names. Times are the same in every run.
#include <cstdio>
#include <map>
#include <random>

#include "log/write/chunk_writer.hpp"
#include "log/write/log_file.hpp"

namespace {

using namespace clprof;
using log::FrameKind;
using log::Kind;

std::map<std::string, std::string> settings{
    {"steps", "20"}, {"kernels", "6"},  // each step launches every kernel once, and then reads a result
    {"queues", "2"}, {"threads", "1"}, {"ranks", "1"}, {"prefix", ""},  // begins every text in the log
    {"killed", "0"},  // 1: the log has no end, and the last step no times
};

uint32_t number(const std::string& name) { return static_cast<uint32_t>(std::stoul(settings.at(name))); }

std::string named(const std::string& text) { return settings.at("prefix") + text; }

class Rank {
 public:
  explicit Rank(uint32_t rank)
      : rank_(rank),
        file_("rank-" + std::to_string(rank) + ".clprof", rank + 1, {}),
        definitions_(file_, 0, kStart),
        events_(file_, 1, kStart),
        random_(rank) {
    describe_process();
    const uint32_t main = frame(0, FrameKind::python, "main", "train.py", 10);
    const uint32_t library = frame(main, FrameKind::python, "call", "/site-packages/torch/module.py", 5);
    for (uint32_t i = 0; i < number("kernels"); ++i) {
      const uint32_t line = frame(library, FrameKind::python, "forward", "model.py", 100 + i);
      const uint32_t stack = frame(line, FrameKind::operation, "aten::op" + std::to_string(i), "", 0);
      const std::string name = (i % 3 == 0 ? "ampere_sgemm_" : "kernel_") + std::to_string(i);
      kernels_.push_back(site({.kind = Kind::kernel,
                               .queue = 1 + i % number("queues"),
                               .stack = stack,
                               .shape = {.global = {(i + 1) * uint64_t{65536}, 1, 1}, .block = {256, 1, 1}}},
                              "launch", name));
    }
    read_ = site({.kind = Kind::copy_d2h,
                  .queue = 1,
                  .flags = log::site_flag::kBlocking,
                  .stack = frame(0, FrameKind::python, "main", "train.py", 12),
                  .shape = {.bytes = 4096}},
                 "read", "");
    step_ = site({.kind = Kind::range}, "domain", "step");
  }

  void run() {
    const uint32_t steps = number("steps");
    const bool is_killed = number("killed") != 0;
    for (uint32_t i = 0; i < steps; ++i) step(i, !is_killed || i + 1 < steps);
    file_.raise_status(log::Status::alive_ns, now_ - kStart);
    if (!is_killed) file_.raise_status(log::Status::ended, 1);
    file_.finish();
  }

 private:
  static constexpr uint64_t kStart = 5'000'000'000, kCall = 3000, kLatency = 2000;
  static constexpr uint32_t kFirstPid = 1000;

  void describe_process() {
    const std::string host = named("node"), command = named("train"), card = named("card");
    const uint32_t ranks = number("ranks");
    definitions_.record(log::ProcessRecord{.pid = kFirstPid + rank_,
                                           .host = host,
                                           .command = command,
                                           .start_time = kStart,
                                           .start_wall_time = 1'700'000'000'000'000'000,
                                           .rank_plus_one = ranks > 1 ? rank_ + 1 : 0,
                                           .world_size = ranks});
    definitions_.record(log::DeviceRecord{.id = 1,
                                          .api = log::Api::cuda,
                                          .name = card,
                                          .driver = card,
                                          .ordinal = rank_,
                                          .uses_host_clock = true,
                                          .compute_capability = 80});
    for (uint32_t id = 1; id <= number("queues"); ++id)
      definitions_.record(log::QueueRecord{.id = id, .device = 1, .number = id});
    definitions_.record(log::LabelRecord{.handle = 1, .queue = 1});
    definitions_.record(log::LabelRecord{.text = named("compute"), .handle = 1});
    definitions_.record(log::LabelRecord{.text = named("worker"), .thread = kFirstPid + rank_ + 1});
  }

  uint32_t string(const std::string& text) {
    if (text.empty()) return 0;
    definitions_.string(++strings_, named(text));
    return strings_;
  }

  uint32_t frame(uint32_t parent, FrameKind kind, const std::string& function, const std::string& file,
                 uint32_t line) {
    definitions_.record(log::FrameRecord{++frames_, parent, kind, string(function), string(file), line});
    return frames_;
  }

  uint32_t site(log::SiteRecord record, const std::string& call, const std::string& name) {
    record.id = ++sites_;
    record.api = log::Api::cuda;
    record.call = string(call);
    record.name = string(name);
    definitions_.record(record);
    return sites_;
  }

  // The device runs one command at a time. Returns when the call does.
  uint64_t command(uint32_t site, uint64_t duration, bool blocks, bool finishes) {
    const uint64_t start = std::max(now_ + kLatency, device_free_);
    device_free_ = start + duration;
    const uint64_t returned = blocks ? device_free_ + kLatency : now_ + kCall;
    events_.call(++calls_, site, nullptr, now_, returned);
    if (finishes) events_.completion(calls_, {now_, now_, start, device_free_});
    return returned;
  }

  // The first step is slow, as is every hundredth, and higher ranks are slower.
  void step(uint32_t index, bool finishes) {
    events_.set_thread(kFirstPid + rank_ + index % threads_);
    const uint64_t range = ++calls_;
    events_.call_entered(range, step_, nullptr, now_);
    now_ += index == 0 ? 5'000'000 : index % 100 == 99 ? 300'000 : 20'000;
    for (size_t i = 0; i < kernels_.size(); ++i)
      now_ =
          command(kernels_[i], 2000 + 3000 * (i % 7) + 100 * rank_ + random_() % 1000, false, finishes) + 500;
    now_ = command(read_, 1500, true, finishes);
    events_.call_returned(range, now_, 0);
  }

  uint32_t rank_;
  uint32_t threads_ = number("threads");
  log::LogFile file_;
  log::ChunkWriter definitions_;
  log::ChunkWriter events_;
  std::minstd_rand random_;
  std::vector<uint32_t> kernels_;
  uint32_t read_ = 0, step_ = 0;
  uint32_t strings_ = 0, frames_ = 0, sites_ = 0;
  uint64_t calls_ = 0;
  uint64_t now_ = kStart + 1000, device_free_ = 0;
};

}  // namespace

int main(int count, char** words) try {
  for (const std::string& word : std::vector<std::string>(words + 1, words + count))
    settings.at(word.substr(0, word.find('='))) = word.substr(word.find('=') + 1);
  for (uint32_t rank = 0; rank < number("ranks"); ++rank) Rank(rank).run();
  return 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
