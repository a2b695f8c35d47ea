// The loops and conditions around a line of source. The shim finds them for Python, and the tool for compiled
// code.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace clprof::log {

struct Block {
  enum class Kind : uint8_t {
    function,
    loop,
    condition,
    periodic  // a condition on a remainder, as in `if step % 10 == 0`
  };

  uint32_t line = 0;  // of its header; zero if unknown
  Kind kind = Kind::function;

  bool operator==(const Block&) const = default;
};

// For a record's field. Blocks are outermost first.
std::string encoded(std::span<const Block> blocks);
std::vector<Block> decoded_blocks(std::string_view bytes);

// Follows a file's braces, and where a block has none, its indentation.
class BlockScanner {
 public:
  explicit BlockScanner(bool is_python) : is_python_(is_python) {}

  // Show it each line that is not blank, trimmed. Returns the blocks around the line, with any that it opens.
  // In Python they begin with its function, if it is in one.
  std::vector<Block> add(uint32_t number, size_t indent, std::string_view text);

 private:
  struct Open {
    Block block;
    size_t indent;
    int braces;  // that were open before it
    bool has_braces = false;
  };

  bool is_python_;
  int braces_ = 0;
  std::vector<Open> open_;
};

}  // namespace clprof::log
