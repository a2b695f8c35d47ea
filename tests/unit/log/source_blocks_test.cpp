#include "log/vocabulary/source_blocks.hpp"

#include <gmock/gmock.h>

#include <sstream>

namespace clprof::log {
namespace {

// For each line that calls f(), the headers around it, as in "L1 C3".
std::vector<std::string> blocks_of_calls(const std::string& source, bool is_python) {
  BlockScanner scanner(is_python);
  std::vector<std::string> all;
  std::istringstream lines(source);
  uint32_t number = 0;
  for (std::string line; std::getline(lines, line);) {
    const size_t indent = line.find_first_not_of(' ');
    const std::vector<Block> blocks = scanner.add(++number, indent, std::string_view(line).substr(indent));
    EXPECT_EQ(decoded_blocks(encoded(blocks)), blocks);
    if (line.find("f()") == std::string::npos) continue;
    std::string& text = all.emplace_back();
    for (const auto& [header, kind] : blocks)
      ((text += text.empty() ? "" : " ") += "FLCP"[static_cast<int>(kind)]) += std::to_string(header);
  }
  return all;
}

TEST(SourceBlocks, PythonsEndWithTheirIndentation) {
  EXPECT_THAT(blocks_of_calls("for a in b:\n def g():\n  while x:\n   if i % 3 == 0:\n    f()\n   else: f()\n"
                              " [f() for c in d]\nformat(f())\n",
                              true),
              testing::ElementsAre("F2 L3 P4", "F2 L3 C6", "L1 L7", ""));
}

TEST(SourceBlocks, BracesOverruleIndentation) {
  EXPECT_THAT(blocks_of_calls(
                  "  for (;;)\n  {\n#if A\nf();\n#endif\n    if (a) {\n    f();\n    } else {\n f();\n    }\n"
                  "    while (b)\n      f();\n    do {\n    } while (f());\n    f();\n  }\n    f();\n",
                  false),
              testing::ElementsAre("L1", "L1 C6", "L1 C8", "L1 L11", "L1 L13", "L1", ""));
}

TEST(SourceBlocks, FortransMayBeInCapitals) {
  EXPECT_THAT(
      blocks_of_calls("DO i = 1, n\n  if (mod(i, 5) == 0) then\n    call f()\n  end if\nEND DO\ndouble f()\n",
                      false),
      testing::ElementsAre("L1 P2", ""));
}

}  // namespace
}  // namespace clprof::log
