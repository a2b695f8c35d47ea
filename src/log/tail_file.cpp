#include "log/tail_file.hpp"

#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <ctime>
#include <span>

#include "log/descriptor.hpp"

namespace clprof::log {
namespace {

constexpr std::string_view kFolder = "/dev/shm/";
constexpr time_t kParentsTurn = 10, kLongestWaitForMovedLog = time_t{24} * 3600;

// std::string would allocate.
class Text {
 public:
  Text& operator<<(std::string_view text) {
    size_ += text.copy(letters.data() + size_, letters.size() - 1 - size_);
    return *this;
  }
  Text& operator<<(uint64_t number) {
    size_ = std::to_chars(letters.data() + size_, letters.end() - 1, number).ptr - letters.data();
    return *this;
  }
  std::string_view view() const { return {letters.data(), size_}; }

  TailPath letters{};

 private:
  size_t size_ = 0;
};

Text own_prefix() { return Text() << "clprof-" << geteuid() << "-"; }

class OpenFile {
 public:
  OpenFile(const char* path, int flags) : number(open(path, flags | O_CLOEXEC | O_NONBLOCK)) {}
  ~OpenFile() {
    if (number >= 0) close(number);
  }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;

  bool write(const void* bytes, size_t size, uint64_t offset) const {
    return pwrite(number, bytes, size, static_cast<off_t>(offset)) == static_cast<ssize_t>(size);
  }

  const int number;
};

// A tail of this user's whose process has gone.
class DeadTail {
 public:
  // A process that is being killed, or another that settles, holds the lock for a moment longer.
  DeadTail(const char* path, auto&& is_worth_a_wait) : path_(path), file_(path, O_RDONLY | O_NOFOLLOW) {
    if (fstat(file_.number, &status_) != 0 || status_.st_uid != geteuid() || size() < sizeof(TailHeader))
      return;
    void* const memory = mmap(nullptr, size(), PROT_READ, MAP_SHARED, file_.number, 0);
    if (memory == MAP_FAILED) return;
    header_ = static_cast<const TailHeader*>(memory);
    if (header_->magic != kTailMagic || header_->log_path.back() != '\0') return;
    for (int tries = is_worth_a_wait(*header_) ? 100 : 0; flock(file_.number, LOCK_EX | LOCK_NB) != 0;
         usleep(1000)) {
      if (tries-- == 0) return;
    }
    const off_t mapped = status_.st_size;
    is_dead_ = fstat(file_.number, &status_) == 0 && status_.st_nlink != 0 && status_.st_size == mapped;
    status_.st_size = mapped;
  }
  ~DeadTail() {
    if (header_) munmap(const_cast<TailHeader*>(header_), size());
  }
  DeadTail(const DeadTail&) = delete;
  DeadTail& operator=(const DeadTail&) = delete;

  explicit operator bool() const { return is_dead_; }
  const TailHeader* operator->() const { return header_; }
  time_t age() const { return std::time(nullptr) - status_.st_mtime; }
  void remove() const { unlink(path_); }

  // False if that is not its log.
  bool copy_into(const char* log_path, std::optional<int> wait_status) const {
    const OpenFile log(log_path, O_RDWR);
    FileHeader header;
    if (pread(log.number, &header, sizeof header, 0) != sizeof header || header.file_id != header_->file_id)
      return false;
    bool is_whole = true;
    for (const TailFrame& frame : frames()) {
      if (frame.slot_plus_one == 0) continue;
      const uint64_t offset = chunk_offset(frame.slot_plus_one - 1);
      const auto* const chunk = reinterpret_cast<const ChunkHeader*>(frame.bytes.data() + offset % kSlotSize);
      const size_t size =
          std::min<size_t>(committed_bytes(chunk->commit), kSlotSize - offset % kSlotSize - sizeof *chunk);
      is_whole &=
          log.write(chunk + 1, size, offset + sizeof *chunk) && log.write(chunk, sizeof *chunk, offset);
      if (frame.slot_plus_one == 1)
        header.status = reinterpret_cast<const FileHeader*>(frame.bytes.data())->status;
    }
    const auto set = [&](Status which, uint64_t value) {
      header.status[static_cast<size_t>(which)] = status_word(value);
    };
    if (!is_whole) set(Status::stop_reason, static_cast<uint64_t>(StopReason::write_error));
    if (is_whole && lacks_nothing(header)) set(Status::tail_missing, 0);
    // SIGTERM is how a pool ends its workers. If it interrupts anything, the log shows that.
    if (wait_status && WIFSIGNALED(*wait_status) && WTERMSIG(*wait_status) != SIGTERM) {
      set(Status::signal, WTERMSIG(*wait_status));
    } else if (wait_status && status_value(header.status[static_cast<size_t>(Status::signal)]) == 0) {
      set(Status::ended, 1);
    }
    return log.write(&header.status, sizeof header.status, offsetof(FileHeader, status));
  }

  Settled settle(std::optional<int> wait_status) const {
    const bool has_log = copy_into(header_->log_path.data(), wait_status);
    if (has_log || wait_status) remove();
    return {has_log && header_->wants_legacy_logs, header_->log_path};
  }

 private:
  size_t size() const { return status_.st_size; }
  std::span<const TailFrame> frames() const {
    return {reinterpret_cast<const TailFrame*>(header_ + 1), (size() - sizeof *header_) / sizeof(TailFrame)};
  }
  static bool lacks_nothing(const FileHeader& header) {
    return status_value(header.status[static_cast<size_t>(Status::tail_missing)]) != kSomeOutsideTail;
  }

  const char* path_;
  OpenFile file_;
  struct stat status_ {};
  const TailHeader* header_ = nullptr;
  bool is_dead_ = false;
};

constexpr auto kAlways = [](const TailHeader&) { return true; };
constexpr auto kNever = [](const TailHeader&) { return false; };

void each_tail(auto&& visit) {
  const Text prefix = own_prefix();
  each_name_in(kFolder.data(), [&](int, const char* name) {
    if (std::string_view(name).starts_with(prefix.view())) visit((Text() << kFolder << name).letters);
  });
}

}  // namespace

// Containers can share the folder and still have process ids of their own.
TailPath tail_path(pid_t process) {
  struct stat space {};
  stat("/proc/self/ns/pid", &space);
  return (Text() << kFolder << own_prefix().view() << space.st_ino << "-" << process).letters;
}

uint64_t birth_of(pid_t process) {
  constexpr int kFieldsAfterName = 20;
  std::array<char, 1024> line{};
  const OpenFile file((Text() << "/proc/" << process << "/stat").letters.data(), O_RDONLY);
  const char* at =
      read(file.number, line.data(), line.size() - 1) > 0 ? std::strrchr(line.data(), ')') : nullptr;
  for (int field = 0; at && field < kFieldsAfterName; ++field) at = std::strchr(at + 1, ' ');
  uint64_t birth = 0;
  if (at) std::from_chars(at + 1, line.end(), birth);
  return birth;
}

std::optional<Settled> settle_tail(pid_t process, int wait_status) {
  const TailPath path = tail_path(process);
  const DeadTail tail(path.data(), kAlways);
  return tail ? std::optional(tail.settle(wait_status)) : std::nullopt;
}

std::optional<Settled> settle_own_tail(pid_t self) {
  const TailPath path = tail_path(self);
  const DeadTail tail(path.data(), kAlways);
  if (!tail) return std::nullopt;
  const Settled settled = tail.settle(tail->birth == birth_of(self) ? std::optional(0) : std::nullopt);
  tail.remove();
  return settled;
}

bool settle_tail_of(const char* log_path, uint64_t file_id) {
  bool was_found = false;
  each_tail([&](const TailPath& path) {
    const DeadTail tail(path.data(), [&](const TailHeader& header) {
      return header.file_id == file_id && header.birth != birth_of(header.process);
    });
    if (!tail || tail->file_id != file_id) return;
    tail.copy_into(tail->log_path.data(), std::nullopt);
    was_found = tail.copy_into(log_path, std::nullopt);
    // Until its parent has waited for it, there is more to learn of how it ended.
    const bool is_zombie = tail->birth != 0 && tail->birth == birth_of(tail->process);
    if (was_found && !is_zombie) tail.remove();
  });
  return was_found;
}

void settle_old_tails() {
  each_tail([](const TailPath& path) {
    const DeadTail tail(path.data(), kNever);
    if (tail && tail.age() > kParentsTurn) tail.settle(std::nullopt);
    if (tail && tail.age() > kLongestWaitForMovedLog) tail.remove();
  });
}

}  // namespace clprof::log
