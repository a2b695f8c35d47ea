#include "support/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <utility>

#include "support/error.hpp"

namespace clprof {

void throw_system_error(const std::string& name, std::string_view action) {
  throw Error("{}: cannot {}: {}", name, action, std::strerror(errno));
}

std::string scratch_folder() {
  const char* folder = std::getenv("TMPDIR");
  return folder && *folder ? folder : "/tmp";
}

File File::open_to_read(const std::string& path) {
  File file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK), path);
  struct stat status {};
  if (file.descriptor_ < 0 || fstat(file.descriptor_, &status) != 0) throw_system_error(path, "open");
  if (!S_ISREG(status.st_mode)) throw Error("{}: not a regular file; save it to one first", path);
  return file;
}

File File::scratch() {
  std::string path = scratch_folder() + "/clprof-XXXXXX";
  File file(mkostemp(path.data(), O_CLOEXEC),
            "scratch file in " + scratch_folder() + " (set TMPDIR to move it)");
  if (file.descriptor_ < 0) throw_system_error(file.name_, "create");
  unlink(path.c_str());
  return file;
}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

size_t File::read_at(void* bytes, size_t size, uint64_t offset) const {
  size_t done = 0;
  while (done < size) {
    const ssize_t count = pread(descriptor_, static_cast<char*>(bytes) + done, size - done, offset + done);
    if (count == 0) break;
    if (count > 0) done += count;
    if (count < 0 && errno != EINTR) throw_system_error(name_, "read");
  }
  return done;
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count >= 0) bytes.remove_prefix(count);
    if (count < 0 && errno != EINTR) throw_system_error(name_, "write");
  }
}

void File::write_at(const void* bytes, size_t size, uint64_t offset) {
  if (lseek(descriptor_, static_cast<off_t>(offset), SEEK_SET) < 0) throw_system_error(name_, "write");
  write({static_cast<const char*>(bytes), size});
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the file
void File::discard(uint64_t offset, size_t size) {
  fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
            static_cast<off_t>(size));
}

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0) throw_system_error(name_, "write");
}

uint64_t File::size() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) throw_system_error(name_, "read");
  return status.st_size;
}

}  // namespace clprof
