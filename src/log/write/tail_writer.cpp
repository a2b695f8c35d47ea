#include "log/write/tail_writer.hpp"

#include <linux/magic.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "log/write/disk_reserve.hpp"

namespace clprof::log {
namespace {

// A store to a page that /dev/shm has no room for would fault. When the kernel makes the first one, that is
// only an error. Any call that fills in a word would do, and no sandbox forbids this one.
bool claim_memory(TailFrame& frame) {
  for (size_t at = 0; at < sizeof frame; at += kPageSize) {
    uint8_t* const last_word = reinterpret_cast<uint8_t*>(&frame) + at + kPageSize - sizeof(uint64_t);
    if (syscall(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, last_word, sizeof(uint64_t)) != 0) return false;
  }
  return true;
}

}  // namespace

TailWriter::~TailWriter() {
  if (header_) munmap(header_, sizeof *header_ + capacity_ * sizeof(TailFrame));
  if (lock_) munmap(lock_, kPageSize);
}

void TailWriter::create(uint64_t file_id, bool wants_legacy_logs) {
  const std::string path = tail_path(getpid()).data();
  struct statfs system {};
  const uint64_t limit = file_size_limit();
  if (statfs(path.substr(0, path.rfind('/')).c_str(), &system) != 0 || system.f_type != TMPFS_MAGIC ||
      limit < sizeof(TailHeader) + sizeof(TailFrame))
    return;
  const TailHeader header{.file_id = file_id,
                          .process = getpid(),
                          .birth = birth_of(getpid()),
                          .wants_legacy_logs = wants_legacy_logs};
  note_earlier_image();
  if (file_.create(path, {reinterpret_cast<const char*>(&header), sizeof header}, S_IRUSR | S_IWUSR) != 0)
    return;
  path_ = path;
  lock();
  const size_t capacity = std::min<uint64_t>(kMostFrames, (limit - sizeof header) / sizeof(TailFrame));
  const size_t size = sizeof header + capacity * sizeof(TailFrame);
  if (ftruncate(file_.number(), static_cast<off_t>(size)) == 0)
    header_ = static_cast<TailHeader*>(file_.map(size));
  if (!header_) return remove();
  // A core dump would fill the holes.
  madvise(header_, size, MADV_DONTDUMP);
  frames_ = reinterpret_cast<TailFrame*>(header_ + 1);
  capacity_ = capacity;
}

// A mapping holds the lock for just as long as our memory lasts. A child of fork must not inherit that one.
void TailWriter::lock() {
  Descriptor locked;
  if (locked.open_to_read(path_) == 0 && flock(locked.number(), LOCK_EX) == 0) {
    lock_ = mmap(nullptr, kPageSize, PROT_NONE, MAP_SHARED, locked.number(), 0);
    madvise(lock_, kPageSize, MADV_DONTFORK);
  }
  locked.close();
  flock(file_.number(), LOCK_EX | LOCK_NB);  // on a kernel whose mappings hold none
}

void TailWriter::name_log(const std::string& log_path) {
  if (!header_ || log_path.size() >= header_->log_path.size()) return remove();
  header_->log_path = {};
  log_path.copy(header_->log_path.data(), log_path.size());
}

TailFrame* TailWriter::take() {
  size_t index = 0;
  while (index < capacity_ && in_use_[index]) ++index;
  if (index < capacity_ && (has_memory_[index] || claim_memory(frames_[index]))) {
    in_use_[index] = has_memory_[index] = true;
    return frames_ + index;
  }
  void* const memory =
      mmap(nullptr, sizeof(TailFrame), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memory != MAP_FAILED ? static_cast<TailFrame*>(memory) : nullptr;
}

void TailWriter::give_back(TailFrame* frame) {
  constexpr size_t kMostIdle = 4;
  if (!holds(frame)) return void(munmap(frame, sizeof *frame));
  std::atomic_ref(frame->number) = 0;
  std::atomic_ref(frame->slot_plus_one) = 0;
  in_use_[frame - frames_] = false;
  // After a backlog. A larger page would be shared with the next frame.
  if (has_memory_.count() > in_use_.count() + kMostIdle && getpagesize() == kPageSize &&
      madvise(frame, sizeof *frame, MADV_REMOVE) == 0)
    has_memory_[frame - frames_] = false;
}

void TailWriter::touch() {
  if (!path_.empty()) utimensat(AT_FDCWD, path_.c_str(), nullptr, 0);
}

void TailWriter::remove() {
  if (!path_.empty()) unlink(path_.c_str());
  path_.clear();
  file_.close();
}

}  // namespace clprof::log
