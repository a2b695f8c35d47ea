#include "analysis/loops/trip_count.hpp"

#include <regex>

#include "symbols/source_text.hpp"

namespace clprof::analysis {

uint64_t trip_count_of(const Context& loop) {
  constexpr size_t kLongestHeader = 200;
  static const std::regex kForms[] = {
      std::regex(R"(^for \w+ in range\((\d{1,9})\):)"),
      std::regex(R"(^for ?\([\w: ]+= ?0 ?; ?\w+ ?< ?(\d{1,9}) ?; ?(\+\+\w+|\w+\+\+) ?\))"),
      std::regex(R"(^do \w+ ?= ?1 ?, ?(\d{1,9})$)", std::regex::icase)};
  const std::string header = symbols::source_text(loop.place(), *loop.process).substr(0, kLongestHeader);
  for (const std::regex& form : kForms) {
    if (std::smatch parts; std::regex_search(header, parts, form)) return std::stoull(parts.str(1));
  }
  return 0;
}

}  // namespace clprof::analysis
