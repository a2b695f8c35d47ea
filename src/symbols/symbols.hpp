#pragma once

#include <memory>
#include <string>
#include <vector>

namespace clprof::symbols {

// A native binary, as it was when the program ran.
struct Binary {
  std::string path;
  std::string build_id;
  uint64_t file_size = 0;
  uint64_t modified = 0;
  uint64_t seen_at = 0;  // in place of those two: it must not have been touched since

  auto operator<=>(const Binary&) const = default;
};

// Names the addresses of one binary, with libdw. Its debug information may be in a separate, local file.
class Symbols {
 public:
  struct Place {
    std::string function;
    std::string file;
    uint32_t line = 0;
    uint32_t first_line = 0;
  };

  explicit Symbols(const Binary& binary);
  ~Symbols();

  // Why nothing can be named, if the file is gone or is no longer the same.
  const std::string& problem() const { return problem_; }
  // The function, then each one inlined into it. Empty if nothing is known.
  std::vector<Place> at(uint64_t address) const;

 private:
  std::vector<Place> look_up(uint64_t address) const;

  std::string identity_;
  struct Handles;
  std::unique_ptr<Handles> handles_;
  std::string problem_;
};

}  // namespace clprof::symbols
