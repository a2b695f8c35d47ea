#include "report/source_lines.hpp"

#include "symbols/source_text.hpp"

namespace clprof::report {

// Each one reads a file from its start.
constexpr size_t kMostLookups = 1000;

std::string SourceLines::mention(const model::Site& site) {
  std::string source = text(site.source_line());
  if (source.empty() || !has_text_ || looked_up_.size() == kMostLookups || !looked_up_.insert(source).second)
    return source;
  const std::string line = symbols::source_text(*site.users_frame, *site.process);
  if (!line.empty()) lines_.add(Json::array({source, text(line)}));
  return source;
}

}  // namespace clprof::report
