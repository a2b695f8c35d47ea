#include "log/descriptor.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <initializer_list>

namespace clprof::log {
namespace {

constexpr std::initializer_list<int> kWriteSignals = {SIGPIPE, SIGXFSZ};
// Blocking one of these turns it into a kill, past the host's handler.
constexpr std::initializer_list<int> kFaultSignals = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};

// Out of the way, so that the host's own files get the numbers that they get without us.
int open_high(const std::string& path, int flags) {
  const int low = ::open(path.c_str(), flags | O_RDWR | O_CLOEXEC, 0666);
  if (low < 0) return low;
  for (const int floor : {900, 200, 3}) {
    if (const int high = fcntl(low, F_DUPFD_CLOEXEC, floor); high >= 0) {
      ::close(low);
      return high;
    }
  }
  return low;
}

}  // namespace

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

int Descriptor::create(const std::string& path) {
  number_ = open_high(path, O_CREAT | O_EXCL);
  struct stat status {};
  if (number_ < 0 || fstat(number_, &status) != 0) return errno;
  path_ = path;
  device_ = status.st_dev;
  inode_ = status.st_ino;
  return 0;
}

bool Descriptor::is_ours(int number) const {
  struct stat status {};
  return number >= 0 && fstat(number, &status) == 0 && status.st_dev == device_ && status.st_ino == inode_;
}

int Descriptor::verify() {
  if (is_ours(number_)) return 0;
  number_ = open_high(path_, 0);
  if (number_ < 0) return errno;
  if (is_ours(number_)) return 0;
  ::close(number_);
  number_ = -1;
  return ESTALE;
}

int Descriptor::write(const void* bytes, size_t size, uint64_t offset) const {
  for (size_t done = 0; done < size;) {
    const ssize_t count = pwrite(number_, static_cast<const char*>(bytes) + done, size - done, offset + done);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return count < 0 ? errno : EIO;
    done += count;
  }
  return 0;
}

void Descriptor::close() {
  if (is_ours(number_)) ::close(number_);
  number_ = -1;
}

}  // namespace clprof::log
