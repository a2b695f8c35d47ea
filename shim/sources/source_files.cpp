#include "sources/source_files.hpp"

#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>
#include <algorithm>

#include "core/basics/clock.hpp"
#include "log/descriptor.hpp"
#include "log/privacy/redaction.hpp"
#include "log/vocabulary/source_blocks.hpp"

namespace clprof::shim {
namespace {

constexpr off_t kLargestSource = 4 << 20;
constexpr size_t kLongestSourceLine = 200;

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

// pip leaves "name-1.0.dist-info" beside what it installs.
bool has_receipt(const std::string& root, const std::string& name) {
  bool is_found = false;
  log::each_name_in(root.c_str(), [&](int, const char* entry) {
    is_found |= std::string_view(entry).ends_with(".dist-info") &&
                strncasecmp(entry, (name + "-").c_str(), name.size() + 1) == 0;
  });
  return is_found;
}

}  // namespace

SourceOrigin origin_of(const std::string& path) {
  SourceOrigin found;
  std::string root = path.substr(0, path.rfind('/'));
  while (!root.empty() && exists(root + "/__init__.py")) {
    found.package = root.substr(root.rfind('/') + 1);
    root.resize(root.rfind('/'));
  }
  // CPython finds its own library by these two.
  if (exists(root + "/os.py") && exists(root + "/encodings")) {
    found.origin = log::Origin::standard_library;
  } else if (root.ends_with("-packages") || (!found.package.empty() && has_receipt(root, found.package))) {
    found.origin = log::Origin::installed;
  }
  return found;
}

std::string read_source(const std::string& path, uint64_t unchanged_since) {
  const auto is_later = [&](timespec time) { return time.tv_sec * kSecond + time.tv_nsec > unchanged_since; };
  struct stat status {};
  log::Descriptor file;
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > kLargestSource ||
      is_later(status.st_mtim) || is_later(status.st_ctim) || file.open_to_read(path) != 0)
    return {};
  std::string text(status.st_size, '\0');
  text.resize(file.read(text.data(), text.size(), 0));
  // Python also ends a line at a lone carriage return.
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\r' && text[at + 1] != '\n') text[at] = '\n';
  }
  return text.erase(0, text.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

std::vector<SourceLine> lines_in(std::string_view source, const WantedLines& wanted, bool is_redacted) {
  const std::string redacted = is_redacted ? log::redacted_source(source, log::Language::python) : "";
  std::string_view rest = is_redacted ? redacted : source;
  std::vector<std::pair<SourceLine, uint32_t>>
      candidates;  // each with the line of the block that it goes with
  std::set<uint32_t> wanted_blocks;
  log::BlockScanner scanner(true);
  for (uint32_t number = 1; !rest.empty(); ++number) {
    std::string_view text = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(text.size() + 1, rest.size()));
    text = text.substr(0, text.find_last_not_of(" \t\r") + 1);
    if (text.empty()) continue;
    const size_t indent = text.find_first_not_of(" \t\r");
    text.remove_prefix(indent);
    const std::vector<log::Block> blocks = scanner.add(number, indent, text);
    const bool is_wanted = wanted.contains(number);
    if (number > *wanted.rbegin() && (blocks.empty() || blocks[0].line > *wanted.rbegin())) break;
    const bool is_header = !blocks.empty() && blocks.back() == log::Block{number, log::Block::Kind::loop};
    const bool awaits = !blocks.empty() && text.find("await ") != std::string_view::npos;
    if (!is_wanted && !is_header && !awaits) continue;
    for (const log::Block& block : is_wanted ? blocks : std::vector<log::Block>())
      wanted_blocks.insert(block.line);
    candidates.emplace_back(
        SourceLine{number, std::string(text.substr(0, kLongestSourceLine)), encoded(blocks)},
        awaits ? blocks[0].line : number);
  }
  std::vector<SourceLine> lines;
  for (auto& [line, block] : candidates) {
    if (wanted.contains(line.number) || wanted_blocks.contains(block)) lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace clprof::shim
