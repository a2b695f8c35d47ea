#include "log/write/tail_writer.hpp"

#include <linux/magic.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <atomic>
#include <memory>

namespace clprof::log {

void TailWriter::create(const std::string& log_path, uint64_t file_id, bool wants_legacy_logs) {
  settle_old_tails();
  const std::string path = tail_path(getpid()).data();
  const auto header = std::make_unique<TailHeader>();
  header->file_id = file_id;
  header->process = getpid();
  header->birth = birth_of(getpid());
  header->wants_legacy_logs = wants_legacy_logs;
  struct statfs system {};
  const bool is_in_memory =
      statfs(path.substr(0, path.rfind('/')).c_str(), &system) == 0 && system.f_type == TMPFS_MAGIC;
  if (!is_in_memory || log_path.size() >= header->log_path.size()) return;
  log_path.copy(header->log_path.data(), log_path.size());
  if (file_.create(path, {reinterpret_cast<const char*>(header.get()), sizeof *header}, S_IRUSR | S_IWUSR) !=
      0)
    return;
  path_ = path;

  // A mapping holds the lock for just as long as our memory lasts. A child of fork must not inherit that one.
  Descriptor locked;
  if (locked.open_to_read(path) == 0 && flock(locked.number(), LOCK_EX) == 0) {
    lock_ = mmap(nullptr, kPageSize, PROT_NONE, MAP_SHARED, locked.number(), 0);
    madvise(lock_, kPageSize, MADV_DONTFORK);
  }
  locked.close();
  flock(file_.number(), LOCK_EX | LOCK_NB);  // on a kernel whose mappings hold none
}

// The memory is claimed first, so that a lack of it is an error here and not a fault later.
TailFrame* TailWriter::take() {
  if (!free_.empty()) {
    TailFrame* const frame = free_.back();
    free_.pop_back();
    return frame;
  }
  free_.reserve(all_.size() + 1);
  all_.reserve(all_.size() + 1);
  const auto offset = static_cast<off_t>(sizeof(TailHeader) + all_.size() * sizeof(TailFrame));
  if (path_.empty() || file_.verify() != 0 || fallocate(file_.number(), 0, offset, sizeof(TailFrame)) != 0)
    return nullptr;
  void* const memory = file_.map(sizeof(TailFrame), offset);
  return memory ? all_.emplace_back(static_cast<TailFrame*>(memory)) : nullptr;
}

void TailWriter::give_back(TailFrame* frame) {
  std::atomic_ref(frame->slot_plus_one) = 0;
  free_.push_back(frame);
}

void TailWriter::touch() {
  if (!path_.empty()) utimensat(AT_FDCWD, path_.c_str(), nullptr, 0);
}

void TailWriter::remove() {
  if (!path_.empty()) unlink(path_.c_str());
  path_.clear();
  file_.close();
}

void TailWriter::unmap() {
  for (TailFrame* frame : all_) Descriptor::unmap(frame, sizeof *frame);
  if (lock_) munmap(lock_, kPageSize);
}

}  // namespace clprof::log
