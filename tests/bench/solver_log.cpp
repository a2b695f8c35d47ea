// Writes the log of a made-up solver, for measuring the tool: solver_log PATH COMMANDS
//
// Each step launches twelve kernels on one queue from Python lines, while a second queue copies. The host
// runs ahead, waits at the end of each step, and collects the device's times as the shim does.
#include <cstdlib>
#include <deque>
#include <random>

#include "log/write/chunk_writer.hpp"
#include "log/write/log_file.hpp"

namespace {

using namespace clprof::log;

constexpr uint64_t kStart = 5'000'000'000;
constexpr uint64_t kWall = 1'700'000'000'000'000'000;
constexpr uint32_t kCompute = 1, kTransfer = 2;
constexpr size_t kKernelsInStep = 12, kCollectEvery = 8;

struct Work {
  uint32_t site;
  uint32_t queue;
  uint64_t duration;
};

class Solver {
 public:
  explicit Solver(const std::string& path)
      : file_(path, 1, {}), definitions_(file_, kDefinitionWriter, kStart), events_(file_, 1, kStart) {
    definitions_.record(ProcessRecord{.pid = 28039,
                                      .host = "node17",
                                      .command = "python solve.py",
                                      .start_time = kStart,
                                      .start_wall_time = kWall});
    definitions_.record(DeviceRecord{.id = 1, .name = "NVIDIA H200", .platform = "NVIDIA CUDA"});
    for (const uint32_t id : {kCompute, kTransfer})
      definitions_.record(QueueRecord{.id = id, .device = 1, .number = id});
    events_.set_thread(28039);

    const std::array names{"predict", "laplacian", "correct", "normalize", "apply_boundary", "reduce_sum"};
    for (size_t i = 0; i < kKernelsInStep; ++i) {
      const Shape shape{.global = {uint64_t{1024} << i % 3, 256, 1}, .block = {64, 4, 1}};
      const uint32_t id = site(
          {.kind = Kind::kernel, .name = text(names[i % names.size()]), .queue = kCompute, .shape = shape},
          "clEnqueueNDRangeKernel");
      kernels_.push_back({id, kCompute, uint64_t{3'000} << i % 6});
    }
    const Shape megabyte{.bytes = 1 << 20};
    upload_ = {site({.kind = Kind::copy_h2d, .queue = kTransfer, .shape = megabyte}, "clEnqueueWriteBuffer"),
               kTransfer, 45'000};
    download_ = {site({.kind = Kind::copy_d2h, .queue = kTransfer, .shape = megabyte}, "clEnqueueReadBuffer"),
                 kTransfer, 50'000};
    finish_ = site({.kind = Kind::sync, .queue = kCompute}, "clFinish");
  }

  void run(uint64_t commands) {
    for (left_ = commands; left_ != 0; now_ += varied(20'000)) {
      for (size_t i = 0; i < kernels_.size(); ++i) {
        launch(kernels_[i]);
        if (i == 3) launch(upload_);
        if (i == 9) launch(download_);
      }
      events_.call_entered(++calls_, finish_, nullptr, now_);
      now_ = std::max({now_, free_from_[kCompute], free_from_[kTransfer]}) + varied(4'000);
      events_.call_returned(calls_, now_, 0);
      collect();
      if (file_.intake() != LogFile::Intake::open) file_.flush();
    }
    file_.raise_status(Status::alive_ns, now_ - kStart);
    file_.raise_status(Status::ended, 1);
    file_.finish();
  }

 private:
  uint32_t text(std::string_view words) {
    definitions_.string(++strings_, words);
    return strings_;
  }

  // Each site has a line of its own.
  uint32_t site(SiteRecord record, std::string_view call) {
    record.stack = record.id = ++sites_;
    record.call = text(call);
    definitions_.record(FrameRecord{.id = record.stack,
                                    .kind = FrameKind::python,
                                    .function = text("step"),
                                    .file = text("/home/user/heat/solve.py"),
                                    .line = 40 + 2 * record.id,
                                    .first_line = 38});
    definitions_.record(record);
    return record.id;
  }

  // Within a quarter either way, and one in a hundred is four times as long.
  uint64_t varied(uint64_t usual) {
    return (usual * 3 / 4 + random_() % (usual / 2)) * (random_() % 100 == 0 ? 4 : 1);
  }

  void launch(const Work& work) {
    if (left_ == 0) return;
    const uint64_t called = now_ + varied(6'000), queued = called + varied(800);
    now_ = queued + varied(3'000);
    events_.call(++calls_, work.site, nullptr, called, now_);
    const uint64_t submit = queued + varied(4'000);
    const uint64_t start = std::max(submit + varied(3'000), free_from_[work.queue] + varied(1'000));
    free_from_[work.queue] = start + varied(work.duration);
    pending_[work.queue].push_back({calls_, {queued, submit, start, free_from_[work.queue]}});
    if (--left_ % kCollectEvery == 0) collect();
  }

  // The device's clock is the wall clock, as with NVIDIA's driver.
  void collect() {
    for (auto& queue : pending_) {
      for (; !queue.empty() && queue.front().second.end <= now_; queue.pop_front()) {
        const auto& [id, times] = queue.front();
        events_.completion(
            id, {times.queued + kWall, times.submit + kWall, times.start + kWall, times.end + kWall});
      }
    }
  }

  LogFile file_;
  ChunkWriter definitions_;
  ChunkWriter events_;
  std::minstd_rand random_;
  std::vector<Work> kernels_;
  Work upload_{}, download_{};
  uint32_t finish_ = 0, strings_ = 0, sites_ = 0;
  uint64_t now_ = kStart, calls_ = 0, left_ = 0;
  std::array<uint64_t, 3> free_from_{};
  std::array<std::deque<std::pair<uint64_t, DeviceTimes>>, 3> pending_;
};

}  // namespace

int main(int count, char** arguments) {
  if (count != 3) return 2;
  Solver(arguments[1]).run(std::strtoull(arguments[2], nullptr, 10));
}
