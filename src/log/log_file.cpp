#include "log/log_file.hpp"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "log/checksum.hpp"

namespace clprof::log {
namespace {

constexpr int kOverSizeCap = -1;

// Elsewhere (copy-on-write, network, FUSE) a store to a mapping can raise SIGBUS when space runs out.
bool overwrites_in_place(int descriptor) {
  struct statfs system {};
  if (fstatfs(descriptor, &system) != 0) return false;
  constexpr auto kSafe =
      std::to_array<long>({EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC});
  return std::ranges::find(kSafe, system.f_type) != kSafe.end();
}

StopReason reason_for(int error) {
  switch (error) {
    case kOverSizeCap: return StopReason::size_cap;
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

LogFile::LogFile(const std::string& path, uint64_t file_id, FileOptions options)
    : file_id_(file_id), max_size_(std::max(options.max_size, FileOptions::kLeastMaxSize)) {
  const QuietScope quiet;
  FileHeader header{.file_id = file_id};
  header.crc = header_crc(header);
  if (const int error = file_.create(path, {reinterpret_cast<const char*>(&header), sizeof header}))
    throw std::system_error(error, std::generic_category());
  buffered_ =
      options.io == IoMode::automatic ? !overwrites_in_place(file_.number()) : options.io == IoMode::write;
  if (const int error = grow()) {
    unlink(path.c_str());
    throw std::system_error(error, std::generic_category());
  }
  header_ = new (slots_.front().memory) FileHeader(header);
}

LogFile::~LogFile() {
  flush();
  for (const Slot& slot : slots_) munmap(slot.memory, slot.size);
}

// Writing zeros first makes a full disk an error code here, not a SIGBUS at some later store.
int LogFile::grow() {
  static std::array<uint8_t, kSlotSize> zeros;  // not const, so that it takes no room in the library
  const uint64_t offset = slot_count_ * kSlotSize;
  if (max_size_ < offset + FileOptions::kLeastMaxSize) return kOverSizeCap;
  const uint64_t limit = file_size_limit();
  if (limit < offset + FileOptions::kLeastMaxSize) return EFBIG;
  const size_t size = std::min<uint64_t>(kSlotSize, std::min(max_size_, limit) - offset);

  if (const int error = file_.verify()) return error;
  if (const int error =
          file_.write(zeros.data(), offset + size - chunk_offset(slot_count_), chunk_offset(slot_count_))) {
    [[maybe_unused]] const int ignored = ftruncate(file_.number(), trimmed_size_ ? trimmed_size_ : offset);
    return error;
  }
  trimmed_size_ = 0;

  try {
    slots_.push_back({.index = slot_count_, .size = size});
  } catch (const std::bad_alloc&) {
    return ENOMEM;
  }
  Slot& slot = slots_.back();
  void* memory = buffered_ ? nullptr : file_.map(size, offset);
  slot.mapped = memory != nullptr;
  if (!slot.mapped) {
    buffered_ = true;
    memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  }
  if (memory == MAP_FAILED) {
    slots_.pop_back();
    return ENOMEM;
  }
  slot.memory = static_cast<uint8_t*>(memory);
  ++slot_count_;
  return 0;
}

Slot* LogFile::next_slot(Slot* full, uint32_t writer, uint64_t sequence, uint64_t base_time) {
  if (!full && stop_reason() != StopReason::none) return nullptr;
  const QuietScope quiet(QuietScope::Defer::all);
  const std::lock_guard lock(mutex_);
  if (full) retire(full);
  if (stop_reason() != StopReason::none) return nullptr;

  ChunkHeader header{.writer = writer, .sequence = sequence, .base_time = base_time};
  header.commit = commit_word(0, ~chunk_crc_start(file_id_, header));
  int error = std::exchange(first_slot_taken_, true) ? grow() : file_.verify();
  if (error == 0) error = file_.write(&header, sizeof header, chunk_offset(slots_.back().index));
  if (error != 0) {
    stop(reason_for(error), error);
    return nullptr;
  }
  Slot& slot = slots_.back();
  if (!slot.mapped) *slot.header() = header;
  slot.flushed_commit = header.commit;
  raise_status(Status::slots, slot_count_);
  return &slot;
}

void LogFile::retire(Slot* slot) {
  if (!slot->mapped) {
    if (const int error = flush_locked()) stop(reason_for(error), error);
  }
  if (slot->index == 0) return;
  munmap(slot->memory, slot->size);
  slots_.remove_if([slot](const Slot& each) { return &each == slot; });
}

bool LogFile::trim(Slot* slot) {
  const QuietScope quiet(QuietScope::Defer::all);
  const std::lock_guard lock(mutex_);
  if (slot->index + 1 != slot_count_ || file_.verify() != 0) return false;
  const uint64_t size =
      chunk_offset(slot->index) + sizeof(ChunkHeader) + committed_bytes(slot->header()->commit);
  retire(slot);
  if (ftruncate(file_.number(), size) == 0) trimmed_size_ = size;
  return true;
}

void LogFile::flush() {
  if (!is_buffered()) return;
  const QuietScope quiet(QuietScope::Defer::all);
  const std::lock_guard lock(mutex_);
  if (const int error = flush_locked()) stop(reason_for(error), error);
}

// Definitions are looked at last and written first, so that no record is in the file before its own.
int LogFile::flush_locked() {
  if (const int error = file_.verify()) return error;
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

void LogFile::stop(StopReason reason, int error) {
  int no_error = 0;
  stop_error_.compare_exchange_strong(no_error, error);
  StopReason running = StopReason::none;
  if (stop_reason_.compare_exchange_strong(running, reason)) {
    raise_status(Status::stop_reason, static_cast<uint64_t>(reason));
  }
}

}  // namespace clprof::log
