#include "symbols/source_text.hpp"

#include <sys/stat.h>

#include <filesystem>
#include <fstream>

namespace clprof::symbols {
namespace {

std::string text_in_file(const model::Frame& frame, const model::Process& process) {
  constexpr off_t kLargestFile = 16 << 20;
  const std::string path = std::filesystem::path(process.folder) / *frame.file;
  struct stat status {};
  if (frame.line == 0 || stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_size > kLargestFile ||
      status.st_mtim.tv_sec * uint64_t{1'000'000'000} + status.st_mtim.tv_nsec > process.start_wall_time) {
    return {};
  }
  std::ifstream file(path);
  std::string line;
  uint32_t number = 1;
  for (char letter = 0; number <= frame.line && file.get(letter);) {
    // A lone carriage return ends a line too.
    if (letter == '\n' || (letter == '\r' && file.peek() != '\n')) {
      ++number;
    } else if (number == frame.line) {
      line += letter;
    }
  }
  if (line.starts_with("\xef\xbb\xbf")) line.erase(0, 3);
  line.erase(line.find_last_not_of(" \t\r") + 1);
  return line.erase(0, line.find_first_not_of(" \t"));
}

}  // namespace

std::string source_text(const model::Frame& frame, const model::Process& process) {
  const model::SourceFile::Line* const line = process.line_of(frame);
  std::string kept = line ? *line->text : "";
  if (!kept.empty() && kept.find(log::kHiddenText) == std::string::npos) return kept;
  const std::string in_file = text_in_file(frame, process);
  return in_file.empty() ? kept : in_file;
}

}  // namespace clprof::symbols
