#include "log/vocabulary/source_blocks.hpp"

#include <strings.h>

#include <algorithm>
#include <array>
#include <optional>

#include "log/varint.hpp"

namespace clprof::log {
namespace {

constexpr size_t kDeepestBlock = 32;
constexpr unsigned kBlockKindBits = 2;

// Fortran's keywords may be in capitals.
bool begins_with_keyword(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) {
    return text.size() >= word.size() && strncasecmp(text.data(), word.data(), word.size()) == 0 &&
           (text.size() == word.size() || std::string_view(" \t({:").find(text[word.size()]) != text.npos);
  });
}

std::optional<Block::Kind> block_opened_by(std::string_view text, bool is_python) {
  if (is_python && begins_with_keyword(text, {"def"})) return Block::Kind::function;
  if (begins_with_keyword(text, {"for", "while"}) ||
      (!is_python && begins_with_keyword(text, {"do", "loop"})))
    return Block::Kind::loop;
  if (!begins_with_keyword(text, {"if", "elif", "else", "elseif", "except", "catch", "case"}))
    return std::nullopt;
  const bool takes_remainder = text.find(" % ") != text.npos || text.find("mod(") != text.npos ||
                               (text.find('%') != text.npos && text.find("==") != text.npos);
  return takes_remainder ? Block::Kind::periodic : Block::Kind::condition;
}

}  // namespace

std::string encoded(std::span<const Block> blocks) {
  std::string bytes;
  for (const auto& [line, kind] : blocks) {
    std::array<uint8_t, kMaxVarint> number{};
    bytes.append(number.data(),
                 put_varint(number.data(), uint64_t{line} << kBlockKindBits | static_cast<unsigned>(kind)));
  }
  return bytes;
}

std::vector<Block> decoded_blocks(std::string_view bytes) {
  std::vector<Block> blocks;
  for (ByteReader reader(bytes); !reader.empty() && blocks.size() <= kDeepestBlock;) {
    const uint64_t number = reader.varint();
    blocks.push_back({static_cast<uint32_t>(number >> kBlockKindBits),
                      static_cast<Block::Kind>(number % (1 << kBlockKindBits))});
  }
  return blocks;
}

std::vector<Block> BlockScanner::add(uint32_t number, size_t indent, std::string_view text) {
  // These go on with the statement before, and so does the test at the end of a do loop.
  const bool ends_do_loop = !is_python_ && text.starts_with("} while");
  const bool continues = ends_do_loop || text.find_first_of(is_python_ ? "#)]}" : "#){") == 0;
  const int braces_before = braces_ - (!is_python_ && text.starts_with('}'));
  if (!is_python_) braces_ += static_cast<int>(std::ranges::count(text, '{') - std::ranges::count(text, '}'));
  const auto has_ended = [&](const Open& each) {
    return each.has_braces ? braces_before <= each.braces : each.indent >= indent;
  };
  while (!continues && !open_.empty() && has_ended(open_.back())) open_.pop_back();
  for (const std::string_view prefix : {"async ", "} "}) {
    if (text.starts_with(prefix)) text.remove_prefix(prefix.size());
  }
  const std::optional<Block::Kind> opened = continues ? std::nullopt : block_opened_by(text, is_python_);
  if (opened && open_.size() < kDeepestBlock) open_.push_back({{number, *opened}, indent, braces_before});
  if (!open_.empty()) open_.back().has_braces |= braces_ > open_.back().braces;

  std::vector<Block> around;
  for (const Open& each : open_) {
    if (each.block.kind == Block::Kind::function) around.clear();
    around.push_back(each.block);
  }
  const bool has_comprehension = is_python_ && !opened && text.find(" for ") < text.find('#');
  if (has_comprehension) around.push_back({number, Block::Kind::loop});
  return around;
}

}  // namespace clprof::log
