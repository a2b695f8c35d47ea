#pragma once

#include <cstdint>
#include <string>
#include <utility>

namespace clprof {

// An open file whose failures throw an Error that names it.
class File {
 public:
  // Refuses anything but a regular file, since readers seek and a pipe could block for ever.
  static File open_to_read(const std::string& path);
  // Has no name, so nothing is left behind however the program ends.
  static File scratch();

  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
  File(File&& other) noexcept;
  ~File();

  // Fewer than `size` bytes only at the end of the file.
  size_t read_at(void* bytes, size_t size, uint64_t offset) const;
  void write(std::string_view bytes);
  void write_at(const void* bytes, size_t size, uint64_t offset);
  // Gives the room of these bytes back, where the file system can.
  void discard(uint64_t offset, size_t size);
  // Network file systems may report a failed write only now.
  void close();
  uint64_t size() const;
  // Whoever takes the descriptor closes it.
  int release() { return std::exchange(descriptor_, -1); }

 private:
  int descriptor_;
  std::string name_;
};

std::string scratch_folder();

// Throws "NAME: cannot ACTION: <errno's text>".
[[noreturn]] void throw_system_error(const std::string& name, std::string_view action);

}  // namespace clprof
