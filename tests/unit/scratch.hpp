#pragma once

#include <filesystem>
#include <fstream>
#include <sstream>

#include "support/file.hpp"

namespace clprof::test {

// A folder that goes away with its contents.
class Scratch {
 public:
  Scratch() : folder_(scratch_folder() + "/clprof-test-XXXXXX") {
    if (!mkdtemp(folder_.data())) throw_system_error(folder_, "create");
  }
  ~Scratch() { std::filesystem::remove_all(folder_); }

  std::string operator/(const std::string& name) const { return folder_ + "/" + name; }
  size_t files() const { return std::distance(std::filesystem::directory_iterator(folder_), {}); }

 private:
  std::string folder_;
};

inline std::string read_file(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

inline void write_file(const std::string& path, std::string_view bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

}  // namespace clprof::test
