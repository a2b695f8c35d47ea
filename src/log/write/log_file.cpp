#include "log/write/log_file.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "log/checksum.hpp"

namespace clprof::log {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kFlushPeriod(50), kWaitForCreation(200), kWaitForStalledDisk(10'000);
// A step of the log's thread that takes longer has waited for the disk, or that thread gets no processor.
constexpr milliseconds kSlowStep(5), kWaitForStep(20);
// Of the backlog, in chunks. Past the last, not even the calls in flight can be completed.
constexpr uint64_t kBehind = 32, kResumes = 256, kPauses = 512, kStops = 768;

StopReason reason_for(int error) {
  switch (error) {
    case DiskWriter::kOverSizeCap: return StopReason::size_cap;
    case DiskWriter::kOverwritten: return StopReason::overwritten;
    case DiskWriter::kDeleted: return StopReason::deleted;
    case Ring::kFull: return StopReason::nothing_to_overwrite;
    case EFBIG: return StopReason::file_size_limit;
    case ENOSPC:
    case EDQUOT: return StopReason::disk_full;
    case ENOMEM: return StopReason::out_of_memory;
    default: return StopReason::write_error;
  }
}

int error_of(auto&& work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return ENOMEM;
  }
}

long times_this_thread_slept() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

}  // namespace

LogFile::LogFile(std::string path, uint64_t file_id, FileOptions options, Surroundings surroundings)
    : wanted_path_(std::move(path)),
      file_id_(file_id),
      options_(options),
      surroundings_(std::move(surroundings)) {
  const QuietScope quiet(QuietScope::Defer::all);
  if (!surroundings_.start_thread) {
    std::thread(&LogFile::serve, this).detach();
  } else if (!surroundings_.start_thread([this] { serve(); })) {
    has_thread_ = false;
    stop(StopReason::not_created, EAGAIN);
    return;
  }
  std::unique_lock lock(mutex_);
  has_progressed_.wait(lock, [this] { return is_ready_; });
  has_progressed_.wait_for(lock, kWaitForCreation,
                           [this] { return is_created() || stop_reason() != StopReason::none; });
}

LogFile::~LogFile() {
  finish();
  std::unique_lock lock(mutex_);
  wants_end_ = true;
  has_work_.notify_one();
  has_progressed_.wait(lock, [this] { return !has_thread_; });
  for (const auto* chunks : {&begun_, &disk_.waiting, &disk_.placed}) {
    for (const BufferedChunk& chunk : *chunks) {
      if (chunk.frame != first_frame_) tail_.give_back(chunk.frame);
    }
  }
  if (first_frame_) tail_.give_back(first_frame_);
}

Slot* LogFile::next_slot(Slot* full, uint32_t writer, uint64_t sequence, uint64_t base_time) {
  if (!full && stop_reason() != StopReason::none) return nullptr;
  const QuietScope quiet(QuietScope::Defer::all);
  const std::lock_guard lock(mutex_);
  if (full) static_cast<BufferedChunk*>(full)->is_retired = true;
  wants_round_ = true;
  has_work_.notify_one();
  if (stop_reason() != StopReason::none) return nullptr;

  const bool is_first = chunks_begun_ == 0;
  const bool wraps_within_cap = kept_size() != 0 && kept_size() <= options_.max_size;
  size_t size = kSlotSize;
  int error = wraps_within_cap ? 0 : disk_.size_of_slot(slots_in_file_ + backlog(), size);
  if (backlog() >= kStops) error = is_disk_full() ? ENOSPC : ETIMEDOUT;
  TailFrame* const frame = error != 0 ? nullptr : is_first ? first_frame_ : tail_.take();
  if (error == 0) error = frame ? error_of([this] { return begun_.emplace_back(), 0; }) : ENOMEM;
  if (error != 0) {
    stop_locked(reason_for(error), error);
    return nullptr;
  }
  BufferedChunk& chunk = begun_.back();
  chunk = {{frame->bytes.data(), size, is_first ? sizeof(FileHeader) : 0}, frame};
  ChunkHeader& header = *chunk.header() = {.writer = writer, .sequence = sequence, .base_time = base_time};
  header.commit = chunk.seen_commit = chunk.written_commit =
      commit_word(0, ~chunk_crc_start(file_id_, header));
  // The first chunk has its slot from the start.
  std::atomic_ref(is_first ? frame->slot_plus_one : frame->number) = ++chunks_begun_;

  chunks_of_definitions_ += writer == kDefinitionWriter;
  if (!tail_.holds(frame)) {
    ++chunks_outside_tail_;
    gains_by_flushing_ = true;
  }
  if (!is_finished_) status_.set(Status::tail_missing, chunks_outside_tail_ != 0 ? kSomeOutsideTail : 1);
  update_intake();
  return &chunk;
}

// What is in memory at a kill is added to the log's end, so a log that is to stay small gets a small backlog.
void LogFile::update_intake() {
  const uint64_t behind =
      kept_size() != 0 ? std::clamp<uint64_t>(kept_size() / kSlotSize / 8, 2, kBehind) : kBehind;
  if (intake_ != Intake::paused && backlog() >= kPauses)
    paused_at_ = std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
  intake_ = stop_reason() != StopReason::none                               ? Intake::stopped
            : backlog() >= (intake_ == Intake::paused ? kResumes : kPauses) ? Intake::paused
            : backlog() > behind && !is_held_up_ && !is_disk_full()         ? Intake::behind
                                                                            : Intake::open;
}

bool LogFile::wait_while_progressing(std::unique_lock<std::mutex>& lock, Clock::duration patience,
                                     auto&& is_done) {
  while (!is_done()) {
    const uint64_t steps = steps_;
    if (!has_progressed_.wait_for(lock, patience, [&] { return steps_ != steps || is_done(); })) return false;
  }
  return true;
}

void LogFile::wait_for_writer() {
  const QuietScope quiet(QuietScope::Defer::all);
  std::unique_lock lock(mutex_);
  if (wait_while_progressing(lock, kWaitForStep, [this] { return intake() != Intake::behind; })) return;
  is_held_up_ = true;
  update_intake();
}

bool LogFile::has_room_for_names(Share share) const {
  const uint64_t slots = kept_size() / kSlotSize;
  if (slots == 0) return true;
  const uint64_t room = std::max<uint64_t>((slots - 1) / 8, 2);
  return chunks_of_definitions_ <= (share == Share::all ? room : room / 2);
}

void LogFile::flush_soon() {
  if (Clock::now() < next_early_flush_.load(std::memory_order_relaxed)) return;
  next_early_flush_ = Clock::time_point::max();
  const QuietScope quiet(QuietScope::Defer::all);
  const std::lock_guard lock(mutex_);
  wants_round_ = true;
  has_work_.notify_one();
}

void LogFile::request(bool finishes) {
  const QuietScope quiet(QuietScope::Defer::all);
  std::unique_lock lock(mutex_);
  const uint64_t number = ++requests_;
  wants_round_ = true;
  wants_finish_ |= finishes;
  has_work_.notify_one();
  wait_while_progressing(lock, kWaitForStalledDisk, [&] { return answers_ >= number || !has_thread_; });
}

void LogFile::stop(StopReason reason, int error) {
  const QuietScope quiet(QuietScope::Defer::all);
  const std::lock_guard lock(mutex_);
  stop_locked(reason, error);
}

// That the log is gone matters more than why it had stopped.
void LogFile::stop_locked(StopReason reason, int error) {
  if (stop_reason() != StopReason::none && reason < StopReason::overwritten) return;
  stop_error_ = error;
  stop_reason_ = reason;
  if (reason < StopReason::overwritten) status_.set(Status::stop_reason, static_cast<uint64_t>(reason));
  update_intake();
  has_progressed_.notify_all();
}

void LogFile::abandon() {
  disk_.close();
  tail_.close();
}

void LogFile::take_first_frame() {
  const std::lock_guard lock(mutex_);
  first_frame_ = tail_.take();
  if (first_frame_) status_ = StatusWords(*new (first_frame_->bytes.data()) FileHeader());
  is_ready_ = true;
  has_progressed_.notify_all();
}

void LogFile::create() {
  error_of([this] { return tail_.create(file_id_, options_.wants_legacy_logs), 0; });
  take_first_frame();
  const int error = error_of([this] {
    const mode_t mode = surroundings_.prepare();
    int result = EEXIST;
    path_ = wanted_path_;
    for (unsigned tries = 1; result == EEXIST && !path_.empty(); ++tries) {
      tail_.name_log(path_);
      result = disk_.create(path_, mode, status_);
      if (result == EEXIST) path_ = surroundings_.other_path(tries);
    }
    return result;
  });
  if (error != 0) {
    has_given_up_ = true;
    tail_.remove();
    return stop(StopReason::not_created, error == DiskWriter::kOverSizeCap ? EFBIG : error);
  }
  if (options_.io == IoMode::write || !disk_.is_on_local_disk()) gains_by_flushing_ = true;
  const std::lock_guard lock(mutex_);
  is_created_ = true;
  has_progressed_.notify_all();
}

// The log's own thread.
void LogFile::serve() {
  create();
  std::unique_lock lock(mutex_);
  for (bool is_first = true; !wants_end_; is_first = false) {
    has_work_.wait_for(lock, kFlushPeriod, [this] { return wants_round_ || wants_end_; });
    const uint64_t requests = requests_;
    const bool finishes = std::exchange(wants_finish_, false);
    wants_round_ = false;
    is_finished_ |= finishes;
    look_at_chunks();
    lock.unlock();
    if (is_first) settle_old_tails();
    write(finishes);
    lock.lock();
    answers_ = requests;
    update_intake();
    has_progressed_.notify_all();
  }
  disk_.close();
  has_thread_ = false;
  has_progressed_.notify_all();
}

// Definitions are looked at last, so that they cover all else that is seen.
void LogFile::look_at_chunks() {
  disk_.waiting.splice(disk_.waiting.end(), begun_);
  for (const bool definitions : {false, true}) {
    for (auto* chunks : {&disk_.placed, &disk_.waiting}) {
      for (BufferedChunk& chunk : *chunks) {
        if (chunk.has_definitions() != definitions) continue;
        chunk.seen_commit = std::atomic_ref(chunk.header()->commit).load(std::memory_order_acquire);
        chunk.is_final = chunk.is_retired;
      }
    }
  }
}

// A full disk may have room again by the next round, so only the last one takes that for a loss.
void LogFile::write(bool finishes) {
  constexpr int kRestForEachUnitOfWork = 50;
  const Clock::time_point start = last_step_ = Clock::now();
  sleeps_ = times_this_thread_slept();
  const int error = has_given_up_ ? 0 : error_of([this] { return disk_.write(); });
  is_disk_full_ = reason_for(error) == StopReason::disk_full;
  if (error != 0 && (finishes || !is_disk_full_)) {
    has_given_up_ = true;
    stop(reason_for(error), error);
  }
  if (finishes) {
    if (has_given_up_ && !std::exchange(has_counted_loss_, true)) count_dropped(unwritten_commands());
    status_.set(Status::tail_missing, 0);
    gains_by_flushing_ = true;
  }
  int late_error = is_created() ? disk_.write_status(is_finished_) : 0;
  if (finishes && is_created() && late_error == 0) late_error = disk_.finish();
  if (late_error != 0 && (finishes || reason_for(late_error) != StopReason::disk_full)) {
    stop(reason_for(late_error), late_error);
    disk_.write_status(is_finished_);  // so that the log says so too, if it can
  }
  finishes || stop_reason() >= StopReason::overwritten ? tail_.remove() : tail_.touch();
  const Clock::time_point end = Clock::now();
  next_early_flush_ = end + (end - start) * kRestForEachUnitOfWork;
}

void LogFile::note_progress(const BufferedChunk* finished) {
  const Clock::time_point time = Clock::now();
  const long sleeps = times_this_thread_slept();
  const bool has_slept = std::exchange(sleeps_, sleeps) != sleeps;
  const bool was_slow = time - std::exchange(last_step_, time) > kSlowStep;
  const std::lock_guard lock(mutex_);
  is_held_up_ = has_slept && was_slow;
  chunks_placed_ = disk_.chunks_placed();
  if (chunks_placed_ != 0) slots_in_file_ = disk_.slots();
  if (finished && finished->frame != first_frame_) {
    if (!tail_.holds(finished->frame) && --chunks_outside_tail_ == 0 && !is_finished_)
      status_.set(Status::tail_missing, 1);
    tail_.give_back(finished->frame);
  }
  ++steps_;
  update_intake();
  has_progressed_.notify_all();
}

uint64_t LogFile::unwritten_commands() const {
  const auto commands_up_to = [this](const BufferedChunk& chunk, uint64_t commit) {
    uint64_t count = 0, entered = 0;
    ChunkDecoder decoder = chunk.decoder_up_to(commit);
    for (Entry entry; decoder.next(entry);) {
      if (entry.type == Entry::Type::call_returned) {
        count -= entry.error != 0 && entry.id == entered;
      } else if ((entry.type == Entry::Type::call || entry.type == Entry::Type::call_entered) &&
                 surroundings_.is_command(entry.site)) {
        ++count;
        entered = entry.id;
      }
    }
    return count;
  };
  uint64_t total = 0;
  for (const auto* chunks : {&disk_.placed, &disk_.waiting}) {
    for (const BufferedChunk& chunk : *chunks) {
      const uint64_t seen = commands_up_to(chunk, chunk.seen_commit);
      total += seen - std::min(seen, commands_up_to(chunk, chunk.written_commit));
    }
  }
  return total;
}

}  // namespace clprof::log
