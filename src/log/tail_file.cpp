#include "log/tail_file.hpp"

#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <ctime>

#include "log/descriptor.hpp"

namespace clprof::log {
namespace {

constexpr std::string_view kFolder = "/dev/shm/";
constexpr time_t kParentsTurn = 10, kLongestWaitForUnseenLog = time_t{24} * 3600;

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

// Containers can share the folder and still have process ids of their own.
Text namespace_prefix() {
  struct stat space {};
  stat("/proc/self/ns/pid", &space);
  return Text() << kFolder << own_prefix().view() << space.st_ino << "-";
}

// In place of a status from wait().
constexpr int kCalledExec = 1 << 16, kUnknownEnding = 2 << 16;

// A noted tail's name ends in `.STATUS.PARENT`.
struct Note {
  explicit Note(std::string_view path) {
    const size_t dot = path.find('.');
    if (dot == std::string_view::npos) return;
    const char* const rest = std::from_chars(path.begin() + dot + 1, path.end(), status).ptr;
    if (rest != path.end()) std::from_chars(rest + 1, path.end(), parent);
  }

  int status = kUnknownEnding;
  pid_t parent = 0;
};

void record_ending(FileHeader& header, int status) {
  const auto word = [&](Status which) -> uint64_t& { return header.status[static_cast<size_t>(which)]; };
  const auto end_with = [&](uint64_t value) {
    word(Status::ended) = status_word(std::max(status_value(word(Status::ended)), value));
  };
  if (status == kUnknownEnding || status_value(word(Status::signal)) != 0) return;
  if (status == kCalledExec) return end_with(1);
  if (WIFEXITED(status)) return end_with(kExitStatusBase + WEXITSTATUS(status));
  word(Status::signal) = status_word(WTERMSIG(status));
  // That is how a pool ends its workers. If it interrupts anything, the log shows that.
  if (WTERMSIG(status) == SIGTERM) end_with(1);
}

class OpenFile {
 public:
  OpenFile(const char* path, int flags) : number(open_high(path, flags | O_NONBLOCK)) {}
  ~OpenFile() {
    if (number >= 0) close_number(number);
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

  // False if that is not its log. Doing it twice does no harm.
  bool copy_into(const char* log_path) const {
    const OpenFile log(log_path, O_RDWR);
    FileHeader header;
    if (pread(log.number, &header, sizeof header, 0) != sizeof header || header.file_id != header_->file_id)
      return false;
    bool is_whole = true;
    const auto copy = [&](const TailFrame& frame, uint64_t slot) {
      const uint64_t offset = chunk_offset(slot);
      const auto* const chunk = reinterpret_cast<const ChunkHeader*>(frame.bytes.data() + offset % kSlotSize);
      const size_t size =
          std::min<size_t>(committed_bytes(chunk->commit), kSlotSize - offset % kSlotSize - sizeof *chunk);
      is_whole &=
          log.write(chunk + 1, size, offset + sizeof *chunk) && log.write(chunk, sizeof *chunk, offset);
    };
    uint64_t slots = 0;
    each_frame([&](const TailFrame& frame) {
      if (frame.slot_plus_one != 0) copy(frame, frame.slot_plus_one - 1);
      slots = std::max(slots, frame.slot_plus_one);
      if (frame.slot_plus_one == 1)
        header.status = reinterpret_cast<const FileHeader*>(frame.bytes.data())->status;
    });
    const auto word = [&](Status which) -> uint64_t& { return header.status[static_cast<size_t>(which)]; };
    slots = std::max(slots, status_value(word(Status::slots)));
    for (const TailFrame* frame = next_without_slot(0); frame && is_whole;
         frame = next_without_slot(frame->number)) {
      copy(*frame, slots);
      slots += is_whole;
    }
    word(Status::slots) = status_word(slots);
    if (!is_whole) word(Status::stop_reason) = status_word(static_cast<uint64_t>(StopReason::write_error));
    if (is_whole && lacks_nothing(header)) word(Status::tail_missing) = 0;
    record_ending(header, note().status);
    return log.write(&header.status, sizeof header.status, offsetof(FileHeader, status));
  }

  Note note() const { return Note(path_); }

 private:
  size_t size() const { return status_.st_size; }

  // Reading a hole through the mapping would fill it, or fault if there is no room.
  void each_frame(auto&& visit) const {
    const auto* const frames = reinterpret_cast<const TailFrame*>(header_ + 1);
    for (size_t index = 0; index < (size() - sizeof *header_) / sizeof(TailFrame); ++index) {
      std::array<uint64_t, 2> marks{};
      const auto offset = static_cast<off_t>(sizeof *header_ + index * sizeof(TailFrame));
      if (pread(file_.number, marks.data(), sizeof marks, offset) > 0 && (marks[0] | marks[1]) != 0)
        visit(frames[index]);
    }
  }
  const TailFrame* next_without_slot(uint64_t after) const {
    const TailFrame* next = nullptr;
    each_frame([&](const TailFrame& frame) {
      if (frame.slot_plus_one == 0 && frame.number > after && (!next || frame.number < next->number))
        next = &frame;
    });
    return next;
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
  const auto visit_if_ours = [&](int, const char* name) {
    if (std::string_view(name).starts_with(prefix.view())) visit((Text() << kFolder << name).letters);
  };
  each_name_in(kFolder.data(), std::ref(visit_if_ours));
}

}  // namespace

TailPath tail_path(pid_t process) { return (namespace_prefix() << process).letters; }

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

bool note_ending(pid_t child, int wait_status) {
  const TailPath path = tail_path(child);
  return rename(path.data(),
                (Text() << path.data() << "." << wait_status << "." << getpid()).letters.data()) == 0;
}

bool note_earlier_image() {
  const TailPath path = tail_path(getpid());
  if (access(path.data(), F_OK) != 0) return false;
  const DeadTail tail(path.data(), kAlways);
  return tail && note_ending(getpid(), tail->birth == birth_of(getpid()) ? kCalledExec : kUnknownEnding);
}

void settle_noted_tails(const std::function<void(const char*)>& wants_legacy_logs) {
  const Text prefix = namespace_prefix();
  each_tail([&](const TailPath& path) {
    if (Note(path.data()).parent != getpid() || !std::string_view(path.data()).starts_with(prefix.view()))
      return;
    const DeadTail tail(path.data(), kAlways);
    if (!tail) return;
    if (tail.copy_into(tail->log_path.data()) && tail->wants_legacy_logs)
      wants_legacy_logs(tail->log_path.data());
    tail.remove();
  });
}

std::optional<Settled> settle_tail(pid_t process, int wait_status) {
  note_ending(process, wait_status);
  std::optional<Settled> settled;
  settle_noted_tails([&](const char* log_path) {
    settled = Settled{.wants_legacy_logs = true};
    std::string_view(log_path).copy(settled->log_path.data(), settled->log_path.size() - 1);
  });
  return settled;
}

bool settle_tail_of(const char* log_path, uint64_t file_id) {
  bool was_found = false;
  each_tail([&](const TailPath& path) {
    const DeadTail tail(path.data(), [&](const TailHeader& header) {
      return header.file_id == file_id && header.birth != birth_of(header.process);
    });
    if (!tail || tail->file_id != file_id) return;
    tail.copy_into(tail->log_path.data());
    was_found = tail.copy_into(log_path);
    // Until its parent has waited for it, there is more to learn of how it ended.
    const bool is_zombie = tail->birth != 0 && tail->birth == birth_of(tail->process);
    if (was_found && !is_zombie) tail.remove();
  });
  return was_found;
}

// The log of another container's process may only be out of our sight.
void settle_old_tails() {
  const Text prefix = namespace_prefix();
  each_tail([&](const TailPath& path) {
    const DeadTail tail(path.data(), kNever);
    if (!tail) return;
    const bool awaits_parent = tail.note().parent == 0 || tail->wants_legacy_logs;
    if (awaits_parent && tail.age() <= kParentsTurn) return;
    if (tail.copy_into(tail->log_path.data()) || std::string_view(path.data()).starts_with(prefix.view()) ||
        tail.age() > kLongestWaitForUnseenLog)
      tail.remove();
  });
}

}  // namespace clprof::log
