// An input is that of the `log` target. It is written half a chunk at a time, and followed as `top` does.
#include <utility>

#include "analysis/live/snapshot.hpp"
#include "log_input.hpp"
#include "support/error.hpp"

namespace clprof::fuzz {
namespace {

// Each look costs as much as all the chunks before it.
constexpr size_t kMostWatchedChunks = 8;

// A writer commits only whole records.
LogInput::Chunk first_half(LogInput::Chunk chunk) {
  const auto ends_a_record = [](std::string_view records) {
    log::ChunkDecoder decoder(records, 0);
    for (log::Entry entry; decoder.next(entry);) continue;
    return !decoder.failed();
  };
  chunk.records = chunk.records.substr(0, chunk.records.size() / 2);
  for (size_t tries = 0; tries < log::kMaxCompactRecord && !ends_a_record(chunk.records); ++tries)
    chunk.records.remove_suffix(1);
  return chunk;
}

class Follower {
 public:
  explicit Follower(std::string path) : path_(std::move(path)) {}

  void look() {
    run_.follow(path_);
    run_.refresh();
    const analysis::Snapshot snapshot = taker_.update(run_);
    EXPECT(snapshot.total.calls >= std::exchange(calls_, snapshot.total.calls));
    EXPECT(snapshot.window >= 0 && snapshot.window <= snapshot.now);
    for (const auto& [site, recent, total] : snapshot.rows) {
      EXPECT(site && site->name && recent.calls <= total.calls);
      EXPECT(recent.time >= 0 && recent.time <= total.time && total.estimated_time() >= 0);
    }
    for (const auto& [device, busy] : snapshot.devices) EXPECT(busy >= 0 && busy <= snapshot.window);
    for (const auto* all : {&snapshot.in_flight, &snapshot.open_calls}) {
      for (const auto& open : *all) EXPECT(open.site->call && open.count != 0 && open.oldest >= 0);
    }
  }

 private:
  std::string path_;
  input::LiveRun run_{{}, {}};
  analysis::SnapshotTaker taker_;
  uint64_t calls_ = 0;
};

void follow_while_writing(LogInput input) {
  const InputFile file;
  Follower follower(file.path());
  uint64_t& ended = input.header.status[static_cast<size_t>(log::Status::ended)];
  const uint64_t ended_at_last = std::exchange(ended, 0);
  input.write_header(file);
  for (const LogInput::Chunk& chunk : input.chunks) {
    if (chunk.slot < kMostWatchedChunks) {
      input.write_chunk(file, first_half(chunk));
      follower.look();
    }
    input.write_chunk(file, chunk);
  }
  ended = ended_at_last;
  input.write_header(file);
  file.cut(input.bytes_to_cut());
  follower.look();
}

}  // namespace
}  // namespace clprof::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace clprof;
  if (size == 0) return 0;
  try {
    fuzz::follow_while_writing(fuzz::LogInput(fuzz::as_text(data, size - 1)));
  } catch (const Error& error) {
    EXPECT(*error.what() != '\0');
  }
  return 0;
}
