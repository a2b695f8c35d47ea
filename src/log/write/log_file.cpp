#include "log/write/log_file.hpp"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "log/checksum.hpp"
#include "log/write/disk_reserve.hpp"

namespace clprof::log {
namespace {

constexpr int kOverSizeCap = -1, kOverwritten = -2, kDeleted = -3;

bool is_local(int descriptor) {
  struct statfs system {};
  if (fstatfs(descriptor, &system) != 0) return false;
  constexpr long kZfs = 0x2fc12fc1;
  constexpr auto kLocal = std::to_array<long>(
      {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, kZfs});
  return std::ranges::find(kLocal, system.f_type) != kLocal.end();
}

StopReason reason_for(int error) {
  switch (error) {
    case kOverSizeCap: return StopReason::size_cap;
    case kOverwritten: return StopReason::overwritten;
    case Ring::kFull: return StopReason::nothing_to_overwrite;
    case kDeleted: return StopReason::deleted;
    case EFBIG: return StopReason::file_size_limit;
    case ENOSPC:
    case EDQUOT: return StopReason::disk_full;
    case ENOMEM: return StopReason::out_of_memory;
    default: return StopReason::write_error;
  }
}

uint64_t file_size_limit() {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

}  // namespace

// A signal handler may call exit, which takes the lock.
auto LogFile::on_file_thread(auto&& work) {
  const QuietScope quiet(QuietScope::Defer::all);
  const std::lock_guard lock(mutex_);
  return thread_.run(work);
}

LogFile::LogFile(const std::string& path, uint64_t file_id, FileOptions options)
    : file_id_(file_id), options_(options) {
  if (const int error = on_file_thread([&] { return create(path); }))
    throw std::system_error(error, std::generic_category());
}

int LogFile::create(const std::string& path) {
  FileHeader header{.file_id = file_id_};
  header.crc = header_crc(header);
  if (const int error =
          file_.create(path, {reinterpret_cast<const char*>(&header), sizeof header}, options_.mode))
    return error;
  if (options_.io != IoMode::map) tail_.create(path, file_id_, options_.wants_legacy_logs);
  gains_by_flushing_ =
      options_.io == IoMode::write || (options_.io == IoMode::automatic && !is_local(file_.number()));
  int error = options_.keep != 0 ? keep_within(options_.keep) : 0;
  if (error == 0) error = open_slot();
  if (error != 0) {
    unlink(path.c_str());
    tail_.remove();
    return error;
  }
  // Only its status words are written from here.
  header_ = slots_.front().mapped ? reinterpret_cast<FileHeader*>(slots_.front().memory)
                                  : new (slots_.front().memory) FileHeader(header);
  return 0;
}

LogFile::~LogFile() {
  finish();
  for (const Slot& slot : slots_) {
    if (!slot.frame) munmap(slot.memory, slot.size);
  }
  tail_.unmap();
}

// Writing zeros first makes a full disk an error here, while the commands that are lost can still be counted.
int LogFile::grow() {
  static std::array<uint8_t, kSlotSize> zeros;  // not const, so that it takes no room in the library
  const uint64_t offset = slot_count_ * kSlotSize;
  const uint64_t cap = std::max(max_size_, FileOptions::kLeastMaxSize), limit = file_size_limit();
  if (cap < offset + FileOptions::kLeastMaxSize) return max_size_ < options_.max_size ? ENOSPC : kOverSizeCap;
  if (limit < offset + FileOptions::kLeastMaxSize) return EFBIG;
  const size_t size = std::min<uint64_t>(kSlotSize, std::min(cap, limit) - offset);

  if (const int error =
          file_.write(zeros.data(), offset + size - chunk_offset(slot_count_), chunk_offset(slot_count_))) {
    [[maybe_unused]] const int ignored = ftruncate(file_.number(), size_);
    return error;
  }
  size_ = offset + size;
  ++slot_count_;
  return 0;
}

// One slot is left for the names that the tool may add.
int LogFile::keep_within(uint64_t size) {
  ring_.set_capacity(size / kSlotSize - 1);
  kept_size_ = size;
  FileHeader header{.required_features = kReusesSlots | kPacksRecords, .file_id = file_id_};
  header.crc = header_crc(header);
  return file_.write(&header, offsetof(FileHeader, status), 0);
}

int LogFile::look_at_disk() {
  if (is_limited_by_disk_ || slot_count_ < next_look_) return 0;
  next_look_ = slot_count_ + kSlotsBetweenLooks;
  const auto size = size_that_leaves_reserve(disk_space(file_.number()), slot_count_);
  if (!size || *size >= max_size_ || (kept_size_ != 0 && *size >= kept_size_)) return 0;
  const bool can_wrap =
      *size >= std::max(slot_count_ * kSlotSize, FileOptions::kLeastKeep / 2) + FileOptions::kLeastKeep / 2;
  if (!can_wrap) max_size_ = *size;
  is_limited_by_disk_ = can_wrap;
  return can_wrap ? keep_within(*size) : 0;
}

int LogFile::make_room(bool early) {
  for (uint64_t before = UINT64_MAX;
       ring_.needs_room(early) && std::exchange(before, ring_.generation()) != ring_.generation();) {
    int error = write_committed();
    if (error == 0) error = ring_.make_room();
    if (error != 0) return error;
    raise_status(Status::checkpoints, ring_.generation());
    raise_status(Status::slots, slot_count_);
  }
  return 0;
}

void LogFile::make_room_early() {
  if (kept_size() == 0) return;
  on_file_thread([this] {
    try {
      if (stop_reason() == StopReason::none) stop_on(make_room(true));
    } catch (const std::bad_alloc&) {
      stop_on(ENOMEM);
    }
  });
}

// It becomes the last of `slots_`.
int LogFile::open_slot() try {
  uint64_t index = 0;
  int error = check_file();
  if (error == 0) error = look_at_disk();
  if (error == 0 && header_) error = make_room(false);
  if (error == 0) error = ring_.take_slot(index);
  if (error != 0) return error;
  std::list<Slot> fresh{{.index = index, .size = std::min<uint64_t>(kSlotSize, size_ - index * kSlotSize)}};
  find_memory(fresh.front());
  if (fresh.front().memory == MAP_FAILED) return ENOMEM;
  slots_.splice(slots_.end(), fresh);
  return 0;
} catch (const std::bad_alloc&) {
  return ENOMEM;
}

void LogFile::find_memory(Slot& slot) {
  void* memory = options_.io == IoMode::map ? file_.map(slot.size, slot.index * kSlotSize) : nullptr;
  slot.mapped = memory != nullptr;
  slot.frame = slot.mapped ? nullptr : tail_.take();
  if (slot.frame) memory = slot.frame->bytes.data();
  if (!memory) {
    gains_by_flushing_ = has_slot_outside_tail_ = true;
    memory = mmap(nullptr, slot.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  }
  slot.memory = static_cast<uint8_t*>(memory);
}

// Whatever has taken the log's place is not ours to write to.
int LogFile::check_file() {
  if (is_lost_) return stop_error_;
  if (const int error = file_.verify()) return error;
  struct stat status {};
  if (fstat(file_.number(), &status) != 0) return errno;
  uint64_t id = 0;
  const bool is_intact = static_cast<uint64_t>(status.st_size) >= size_ &&
                         file_.read(&id, sizeof id, offsetof(FileHeader, file_id)) == sizeof id &&
                         id == file_id_;
  // Some file systems count no links.
  const bool had_a_name = std::exchange(has_a_name_, status.st_nlink != 0);
  if (is_intact && (has_a_name_ || !had_a_name)) return 0;
  is_lost_ = true;
  stop_error_ = is_intact ? kDeleted : kOverwritten;
  stop_reason_ = reason_for(stop_error_);
  tail_.remove();
  return stop_error_;
}

Slot* LogFile::next_slot(Slot* full, uint32_t writer, uint64_t sequence, uint64_t base_time) {
  if (!full && stop_reason() != StopReason::none) return nullptr;
  return on_file_thread([&]() -> Slot* {
    if (full) retire(full);
    if (stop_reason() != StopReason::none) return nullptr;

    ChunkHeader header{.writer = writer, .sequence = sequence, .base_time = base_time};
    header.commit = commit_word(0, ~chunk_crc_start(file_id_, header));
    int error = std::exchange(first_slot_taken_, true) ? open_slot() : check_file();
    if (error == 0) error = file_.write(&header, sizeof header, chunk_offset(slots_.back().index));
    stop_on(error);
    if (error != 0) return nullptr;
    Slot& slot = slots_.back();
    if (!slot.mapped) *slot.header() = header;
    try {
      ring_.note_chunk(slot.index, header);
    } catch (const std::bad_alloc&) {
      stop_on(ENOMEM);
    }
    const uint64_t room = ring_.capacity() == 0 ? UINT64_MAX : std::max<uint64_t>(ring_.capacity() / 8, 2);
    has_room_for_names_ = ring_.slots_of_definitions() <= room;
    has_room_for_sampled_stacks_ = ring_.slots_of_definitions() <= room / 2;
    if (slot.frame) std::atomic_ref(slot.frame->slot_plus_one) = slot.index + 1;
    slot.flushed_commit = header.commit;
    raise_status(Status::slots, slot_count_);
    if (!slot.mapped) raise_status(Status::tail_missing, has_slot_outside_tail_ ? kSomeOutsideTail : 1);
    return &slot;
  });
}

void LogFile::retire(Slot* slot) {
  if (!slot->mapped) stop_on(write_committed());
  if (slot->index == 0) return;
  slot->frame ? tail_.give_back(slot->frame) : void(munmap(slot->memory, slot->size));
  slots_.remove_if([slot](const Slot& each) { return &each == slot; });
}

bool LogFile::trim(Slot* slot) {
  return on_file_thread([&] {
    if (slot->index + 1 != slot_count_ || ring_.generation() != 0 || check_file() != 0) return false;
    const uint64_t size =
        chunk_offset(slot->index) + sizeof(ChunkHeader) + committed_bytes(slot->header()->commit);
    retire(slot);
    if (ftruncate(file_.number(), size) == 0) size_ = size;
    return true;
  });
}

void LogFile::flush() {
  on_file_thread([this] {
    stop_on(write_committed());
    tail_.touch();
  });
}

void LogFile::finish() {
  on_file_thread([this] {
    status(Status::tail_missing) = 0;
    stop_on(write_committed());
    if (const int error = file_.late_error()) {
      stop_on(error);
      write_committed();  // so that the log says so too, if it can
    }
    tail_.remove();
    gains_by_flushing_ = true;
  });
}

void LogFile::stop_thread() {
  on_file_thread([this] {
    file_.close();
    tail_.close();
  });
  const QuietScope quiet(QuietScope::Defer::all);
  const std::lock_guard lock(mutex_);
  thread_.stop();
}

void LogFile::abandon() {
  file_.close();
  tail_.close();
}

// Definitions are looked at last and written first, so that no record is in the file before its own.
int LogFile::write_committed() {
  if (const int error = check_file()) return error;
  const auto each_buffer = [this](bool definitions, auto&& visit) {
    for (Slot& slot : slots_) {
      if (!slot.mapped && (slot.header()->writer == kDefinitionWriter) == definitions) visit(slot);
    }
  };
  const auto look = [](Slot& slot) {
    slot.commit_to_flush = std::atomic_ref(slot.header()->commit).load(std::memory_order_acquire);
  };
  int error = 0;
  const auto write = [&](Slot& slot) {
    const uint64_t commit = slot.commit_to_flush;
    if (error != 0 || commit == slot.flushed_commit) return;
    const uint64_t offset = chunk_offset(slot.index);
    const uint32_t from = committed_bytes(slot.flushed_commit);
    error = file_.write(slot.payload() + from, committed_bytes(commit) - from,
                        offset + sizeof(ChunkHeader) + from);
    if (error == 0) error = file_.write(&commit, sizeof commit, offset + offsetof(ChunkHeader, commit));
    if (error == 0) slot.flushed_commit = commit;
  };
  each_buffer(false, look);
  each_buffer(true, look);
  each_buffer(true, write);
  each_buffer(false, write);

  if (slots_.front().mapped) return error;
  decltype(flushed_status_) words{};
  for (size_t i = 0; i < words.size(); ++i) words[i] = status(static_cast<Status>(i)).load();
  if (words == flushed_status_) return error;
  const int status_error = file_.write(words.data(), sizeof words, offsetof(FileHeader, status));
  if (status_error == 0) flushed_status_ = words;
  return error != 0 ? error : status_error;
}

std::atomic_ref<uint64_t> LogFile::status(Status which) {
  return std::atomic_ref(header_->status[static_cast<size_t>(which)]);
}

void LogFile::raise_status(Status which, uint64_t value) {
  const auto word = status(which);
  uint64_t old = word.load(std::memory_order_relaxed);
  while (status_value(old) < value && !word.compare_exchange_weak(old, status_word(value))) {
  }
}

void LogFile::stop_on(int error) {
  if (error != 0) stop(reason_for(error), error);
}

void LogFile::stop(StopReason reason, int error) {
  int no_error = 0;
  stop_error_.compare_exchange_strong(no_error, error);
  StopReason running = StopReason::none;
  if (stop_reason_.compare_exchange_strong(running, reason)) {
    raise_status(Status::stop_reason, static_cast<uint64_t>(reason));
  }
}

}  // namespace clprof::log
