#include "symbols/source_text.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <utility>

#include "log/privacy/readers.hpp"
#include "settings/settings.hpp"

namespace clprof::symbols {
namespace {

uint64_t in_nanoseconds(timespec time) { return time.tv_sec * uint64_t{1'000'000'000} + time.tv_nsec; }

// A link that was made, or a folder that was moved, may have put an old file in the place of another. A new
// entry in a folder changes both of its times, and a move only one.
bool has_led_elsewhere(const std::filesystem::path& path, uint64_t start) {
  for (std::filesystem::path part = path; part.has_relative_path(); part = part.parent_path()) {
    struct stat status {};
    if (lstat(part.c_str(), &status) != 0) return true;
    const uint64_t changed = in_nanoseconds(status.st_ctim);
    if (changed > start && (!S_ISDIR(status.st_mode) || changed != in_nanoseconds(status.st_mtim)))
      return true;
  }
  return false;
}

bool is_file_that_ran(const model::Frame& frame, const model::Process& process) {
  constexpr off_t kLargestFile = 16 << 20;
  const std::string& path = *frame.file;
  struct stat source {
  }, binary{};
  if (process.local_log.empty() || !path.starts_with('/') || stat(path.c_str(), &source) != 0 ||
      !S_ISREG(source.st_mode) || source.st_size > kLargestFile)
    return false;
  const uint64_t start = process.start_wall_time, written = in_nanoseconds(source.st_mtim);
  if (std::max(written, in_nanoseconds(source.st_ctim)) > start || has_led_elsewhere(path, start))
    return false;
  if (frame.kind != model::FrameKind::native) return true;
  // Compiled code is of the source as it was when the binary was built.
  return stat(frame.binary->c_str(), &binary) == 0 && written <= in_nanoseconds(binary.st_mtim) &&
         in_nanoseconds(binary.st_mtim) <= start;
}

struct FileLine {
  std::string text;
  std::string blocks;  // encoded
};

std::vector<FileLine> lines_of(const std::string& path, log::Language language) {
  std::ifstream file(path);
  std::string text(std::istreambuf_iterator<char>(file), {});
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  // A lone carriage return ends a line too.
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\r' && text[at + 1] != '\n') text[at] = '\n';
  }
  std::istringstream shown(settings::wants_redaction() ? log::redacted_source(text, language) : text);
  std::vector<FileLine> lines;
  log::BlockScanner scanner(language == log::Language::python);
  for (std::string line; std::getline(shown, line);) {
    line.erase(line.find_last_not_of(" \t\r") + 1);
    const size_t start = std::min(line.find_first_not_of(" \t"), line.size());
    // Old code mixes tabs of eight columns with spaces.
    const size_t indent = start + 7 * std::ranges::count(std::string_view(line).substr(0, start), '\t');
    FileLine& kept = lines.emplace_back(FileLine{line.substr(start)});
    if (!kept.text.empty()) kept.blocks = encoded(scanner.add(lines.size(), indent, kept.text));
  }
  return lines;
}

// Inlined code has its lines in several files by turns, and each rank of a job asks for the same ones.
const std::vector<FileLine>& cached_lines_of(const std::string& path, log::Language language) {
  constexpr size_t kMostBytes = 64 << 20;
  static std::map<std::pair<std::string, uint64_t>, std::vector<FileLine>> files;  // by path and last change
  static size_t bytes = 0;
  struct stat status {};
  stat(path.c_str(), &status);
  const std::pair key(path, in_nanoseconds(status.st_ctim));
  if (const auto known = files.find(key); known != files.end()) return known->second;
  if (bytes > kMostBytes) files.clear(), bytes = 0;
  const std::vector<FileLine>& lines = files[key] = lines_of(path, language);
  bytes += status.st_size + lines.size() * sizeof(FileLine);
  return lines;
}

const FileLine* line_in_file(const model::Frame& frame, const model::Process& process) {
  if (frame.line == 0 || !is_file_that_ran(frame, process) || !log::may_quote(*frame.file, process.local_log))
    return nullptr;
  const std::vector<FileLine>& lines = cached_lines_of(*frame.file, frame.kind == model::FrameKind::native
                                                                        ? log::compiled_language(*frame.file)
                                                                        : log::Language::python);
  return frame.line <= lines.size() ? &lines[frame.line - 1] : nullptr;
}

}  // namespace

std::string source_text(const model::Frame& frame, const model::Process& process) {
  const model::SourceFile::Line* const line = process.line_of(frame);
  if (line && !line->text->empty()) return *line->text;
  const FileLine* const in_file = line_in_file(frame, process);
  return in_file ? in_file->text : "";
}

std::optional<std::vector<log::Block>> blocks_around(const model::Frame& frame,
                                                     const model::Process& process) {
  const bool is_native = frame.kind == model::FrameKind::native;
  const model::SourceFile::Line* line = process.line_of(frame);
  if (is_native && line && line->blocks.empty()) line = nullptr;  // before format 1.6 it has only text
  const FileLine* const in_file = !line && is_native ? line_in_file(frame, process) : nullptr;
  if (!line && !in_file) return std::nullopt;
  std::vector<log::Block> blocks = line ? line->blocks : log::decoded_blocks(in_file->blocks);
  // A lambda may be written inside a loop, and a comprehension's loop is already its caller's.
  const bool is_comprehension = frame.function->ends_with("comp>") || frame.function->ends_with("<genexpr>");
  const bool is_lambda = frame.function->ends_with("<lambda>");
  std::erase_if(blocks, [&](const log::Block& block) {
    return is_comprehension || is_lambda || (block.line != 0 && block.line < frame.first_line);
  });
  return blocks;
}

std::string shown_line(std::string_view line, log::Language language) {
  return settings::wants_redaction() ? log::redacted_line(line, language) : std::string(line);
}

std::string shown_command(std::string_view command) {
  return settings::wants_redaction() ? log::redacted_command(command) : std::string(command);
}

bool ran_here(const log::ProcessRecord& process) {
  char host[HOST_NAME_MAX + 1] = {};
  std::string boot_id;
  return gethostname(host, sizeof host - 1) == 0 && process.host == host &&
         std::ifstream("/proc/sys/kernel/random/boot_id") >> boot_id && process.boot_id == boot_id;
}

}  // namespace clprof::symbols
