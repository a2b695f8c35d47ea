#pragma once

#include <fcntl.h>
#include <pthread.h>
#include <sys/types.h>

#include <cerrno>
#include <csignal>
#include <cstdint>
#include <functional>
#include <string>

namespace clprof::log {

// While it lives, system calls cannot cancel the thread, change its errno, or raise SIGPIPE or SIGXFSZ.
class QuietScope {
 public:
  // `all` is for holding a lock that exit takes, since a signal handler may call exit.
  enum class Defer : uint8_t { write_signals, all };

  explicit QuietScope(Defer defer = Defer::write_signals);
  ~QuietScope();
  QuietScope(const QuietScope&) = delete;
  QuietScope& operator=(const QuietScope&) = delete;

 private:
  int errno_ = errno;
  int cancel_state_ = 0;
  sigset_t mask_{};
  sigset_t pending_{};
};

// The calling thread's folder in /proc. There is no /proc/thread-self before Linux 3.17.
std::string thread_folder();

// Opens a file at a high number, so that the host's own files get the numbers that they get without us, and
// no file of ours is taken for stderr. Both calls are made directly, since a sanitizer knows of only one
// table of descriptors.
int open_high(const char* path, int flags, mode_t mode = 0);
int close_number(int number);

// Calls `visit(the folder's descriptor, name)`. Unlike opendir, it does not allocate.
void each_name_in(const char* path, const std::function<void(int, const char*)>& visit);

// A file for use on a thread with its own table of descriptors. In a sandbox that forbids that, the host may
// close the descriptor or reuse its number, so the number is checked.
// Methods return 0 or an errno value.
class Descriptor {
 public:
  Descriptor() = default;
  ~Descriptor() { close(); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  // Where the system allows, the file has its first bytes before it has its name.
  int create(const std::string& path, std::string_view first_bytes, mode_t mode = 0666);
  int open_to_read(const std::string& path);
  // Makes sure that `number()` is still our file, reopening it by path if not.
  int verify();
  int write(const void* bytes, size_t size, uint64_t offset);
  // Returns how many bytes it read, which is 0 on failure.
  size_t read(void* bytes, size_t size, uint64_t offset);
  // Shared and writable. Null if that fails.
  void* map(size_t size);
  int late_error();
  void close();

  int number() const { return number_; }

 private:
  int adopt(int number);
  int fill(int number, std::string_view bytes);
  int create_unnamed(std::string_view first_bytes, mode_t mode);
  bool is_ours(int number) const;

  std::string path_;
  int access_ = O_RDWR;
  int number_ = -1;
  dev_t device_ = 0;
  ino_t inode_ = 0;
};

}  // namespace clprof::log
