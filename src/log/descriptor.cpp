#include "log/descriptor.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <initializer_list>

namespace clprof::log {
namespace {

constexpr std::initializer_list<int> kWriteSignals = {SIGPIPE, SIGXFSZ};
// Blocking one of these turns it into a kill, past the host's handler.
constexpr std::initializer_list<int> kFaultSignals = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};

// A host that closes all descriptors may do so between any two of our calls.
constexpr int kMostTries = 100;

}  // namespace

int close_number(int number) { return static_cast<int>(syscall(SYS_close, number)); }

int open_high(const char* path, int flags, mode_t mode) {
  const auto low = static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, mode));
  if (low < 0) return low;
  for (const int floor : {900, 200, 3}) {
    if (const int high = fcntl(low, F_DUPFD_CLOEXEC, floor); high >= 0) {
      close_number(low);
      return high;
    }
    if (errno == EBADF) return -1;
  }
  return low;
}

QuietScope::QuietScope(Defer defer) {
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
  sigset_t blocked;
  sigemptyset(&blocked);
  if (defer == Defer::all) {
    sigfillset(&blocked);
    for (const int signal : kFaultSignals) sigdelset(&blocked, signal);
  }
  for (const int signal : kWriteSignals) sigaddset(&blocked, signal);
  pthread_sigmask(SIG_BLOCK, &blocked, &mask_);
  sigpending(&pending_);
}

QuietScope::~QuietScope() {
  sigset_t pending;
  sigpending(&pending);
  for (const int signal : kWriteSignals) {
    if (!sigismember(&pending, signal) || sigismember(&pending_, signal)) continue;
    sigset_t ours;
    sigemptyset(&ours);
    sigaddset(&ours, signal);
    const timespec no_wait{};
    sigtimedwait(&ours, nullptr, &no_wait);
  }
  pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
  pthread_setcancelstate(cancel_state_, nullptr);
  errno = errno_;
}

// By its number only where need be: /proc may be that of another namespace of process ids.
std::string thread_folder() {
  return access("/proc/thread-self", F_OK) == 0 ? "/proc/thread-self"
                                                : "/proc/self/task/" + std::to_string(syscall(SYS_gettid));
}

void each_name_in(const char* path, const std::function<void(int, const char*)>& visit) {
  const auto folder =
      static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder < 0) return;
  alignas(dirent64) std::array<char, 4096> entries;
  for (ssize_t size = 0; (size = syscall(SYS_getdents64, folder, entries.data(), entries.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* const entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      visit(folder, entry->d_name);
      at += entry->d_reclen;
    }
  }
  close_number(folder);
}

int Descriptor::adopt(int number) {
  struct stat status {};
  if (number < 0 || fstat(number, &status) != 0) return errno;
  number_ = number;
  device_ = status.st_dev;
  inode_ = status.st_ino;
  return 0;
}

// Takes over a new file.
int Descriptor::fill(int number, std::string_view bytes) {
  const int error = adopt(number);
  return error != 0 ? error : write(bytes.data(), bytes.size(), 0);
}

int Descriptor::create_unnamed(std::string_view first_bytes, mode_t mode) {
  const std::string folder = path_.substr(0, path_.rfind('/') + 1) + ".";
  int error = fill(open_high(folder.c_str(), O_RDWR | O_TMPFILE, mode), first_bytes);
  const std::string unnamed = thread_folder() + "/fd/" + std::to_string(number_);
  if (error == 0 && linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, path_.c_str(), AT_SYMLINK_FOLLOW) != 0)
    error = errno;
  close();  // by its name it is opened again, or tools such as lsof would show it as deleted
  return error;
}

int Descriptor::create(const std::string& path, std::string_view first_bytes, mode_t mode) {
  path_ = path;
  int error = create_unnamed(first_bytes, mode);
  if (error == 0) return verify();
  if (error == EEXIST) return error;
  const int number = open_high(path.c_str(), O_RDWR | O_CREAT | O_EXCL, mode);
  error = fill(number, first_bytes);
  if (error != 0 && number >= 0) unlink(path.c_str());
  return error;
}

int Descriptor::open_to_read(const std::string& path) {
  path_ = path;
  access_ = O_RDONLY;
  int error = EBADF;
  for (int tries = 0; error == EBADF && tries < kMostTries; ++tries)
    error = adopt(open_high(path.c_str(), access_));
  return error;
}

bool Descriptor::is_ours(int number) const {
  struct stat status {};
  return number >= 0 && fstat(number, &status) == 0 && status.st_dev == device_ && status.st_ino == inode_;
}

int Descriptor::verify() {
  for (int tries = 0; !is_ours(number_); ++tries) {
    number_ = -1;
    struct stat status {};
    if (stat(path_.c_str(), &status) != 0) return errno;
    if (status.st_dev != device_ || status.st_ino != inode_) return ESTALE;
    if (tries == kMostTries) return EBADF;
    number_ = open_high(path_.c_str(), access_);
    if (number_ < 0 && errno != EBADF) return errno;
  }
  return 0;
}

int Descriptor::write(const void* bytes, size_t size, uint64_t offset) {
  int tries = 0;
  for (size_t done = 0; done < size;) {
    const ssize_t count = pwrite(number_, static_cast<const char*>(bytes) + done, size - done, offset + done);
    int error = count > 0 ? 0 : count == 0 ? EIO : errno;
    if (error == EBADF && ++tries < kMostTries) error = verify();
    if (error != 0 && error != EINTR) return error;
    if (count > 0) done += count;
  }
  return 0;
}

size_t Descriptor::read(void* bytes, size_t size, uint64_t offset) {
  for (int tries = 0; tries < kMostTries && verify() == 0; ++tries) {
    const ssize_t count = pread(number_, bytes, size, offset);
    if (count >= 0) return count;
    if (errno != EBADF && errno != EINTR) break;
  }
  return 0;
}

void* Descriptor::map(size_t size) {
  for (int tries = 0; tries < kMostTries; ++tries) {
    void* const memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, number_, 0);
    if (memory != MAP_FAILED) return memory;
    if (errno != EBADF || verify() != 0) break;
  }
  return nullptr;
}

// Closing any copy makes NFS send what it holds.
int Descriptor::late_error() {
  const int copy = verify() == 0 ? fcntl(number_, F_DUPFD_CLOEXEC, number_) : -1;
  return copy < 0 || close_number(copy) == 0 || errno == EINTR ? 0 : errno;
}

void Descriptor::close() {
  if (is_ours(number_)) close_number(number_);
  number_ = -1;
}

}  // namespace clprof::log
