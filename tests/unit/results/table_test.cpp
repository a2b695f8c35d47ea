#include "results/views/table.hpp"

#include <gmock/gmock.h>

namespace clprof::results {
namespace {

struct Copy {
  std::string name;
  int64_t time = 0;
  std::optional<uint64_t> bytes;
  bool is_sampled = false;
};

struct DescribedTable : testing::Test {
  DescribedTable() {
    table.add("name", "Name", Unit::text, &Copy::name, {.shrinks_to = 8});
    table.add("total_ns", "Total", Unit::duration, &Copy::time,
              {.zero = "-", .is_estimate = &Copy::is_sampled});
    table.add("sampled", &Copy::is_sampled);
    table.add("bytes", "Moved", Unit::bytes, &Copy::bytes, {.before = "Total", .expendable = 1});
  }

  std::string drawn(const Style& style = {}, size_t most = SIZE_MAX) const {
    Text text(style);
    table.draw(text, rows, most);
    return text.str();
  }

  Table<Copy> table;
  std::vector<Copy> rows{{"upload, pinned", 1500, 2'000'000, true}, {"=map", 0}};
};

TEST(NarrowTable, APackageGoesWholeAndFirst) {
  const auto drawn = [](const char* name, bool keeps_end) {
    Table<Copy> table;
    table.add("name", "Name", Unit::text, &Copy::name, {.keeps_end = keeps_end, .longest = 24});
    Text text({});
    table.draw(text, std::vector<Copy>{{name}});
    return text.str();
  };
  EXPECT_EQ(drawn("transformers/.../llama.py:150", true), "Name\n.../llama.py:150\n");
  EXPECT_EQ(drawn("forward (transformers/.../llama.py:150)", false), "Name\nforward (llama.py:150)\n");
}

TEST_F(DescribedTable, ScriptsGetTheColumnsInTheOrderOfAdding) {
  EXPECT_EQ(table.json(rows).dump(),
            R"([{"name":"upload, pinned","total_ns":1500,"sampled":true,"bytes":2000000},)"
            R"({"name":"=map","total_ns":0,"sampled":false,"bytes":null}])");
  EXPECT_EQ(table.csv(rows),
            "name,total_ns,sampled,bytes\r\n\"upload, pinned\",1500,true,2000000\r\n'=map,0,false,\r\n");
  EXPECT_EQ(table.csv({}), "name,total_ns,sampled,bytes\r\n");
}

TEST_F(DescribedTable, PeopleSeeUnitsAndEstimates) {
  EXPECT_EQ(drawn(),
            "Name              Moved     Total\n"
            "upload, pinned  2.00 MB  ~1.50 us\n"
            "=map                            -\n");
  EXPECT_THAT(drawn({}, 1), testing::EndsWith("~1.50 us\n(1 more: --all)\n"));
}

TEST_F(DescribedTable, ANarrowTerminalLosesExpendableColumnsAndTheEndsOfNames) {
  EXPECT_EQ(drawn({.width = 20}),
            "Name           Total\n"
            "upload,...  ~1.50 us\n"
            "=map               -\n");
  EXPECT_EQ(drawn({.full_names = true, .width = 20}), drawn());
}

TEST_F(DescribedTable, ThePageGetsWhatPeopleSee) {
  EXPECT_EQ(each_as_json(table.page_columns(), [](const Json& column) { return column["unit"]; }).dump(),
            R"(["text","bytes","duration"])");
  EXPECT_EQ(table.object(rows[0], kPage).dump(),
            R"({"name":"upload, pinned","total_ns":1500,"estimated":true,"bytes":2000000})");
  EXPECT_EQ(table.object(rows[1], kPage).dump(), R"({"name":"=map"})");
}

TEST(TerminalText, EveryWayToAddToItEscapesControlCodes) {
  const std::string name = "a\033[2J\n\xc2\x9b";
  Table<std::string> table;
  const auto same = [](const std::string& row) { return row; };
  table.add(name, Unit::text, same, {.below = [](auto& row) { return std::vector{row}; }});
  Text text({});
  text.line(name, name);
  text.clipped(name);
  text.heading(name);
  text.note(name);
  text.paragraph(name);
  table.draw(text, std::span(&name, 1));

  const std::string line = "a\\x1b[2J\\n\\x9b\n";
  EXPECT_EQ(text.str(),
            line.substr(0, line.size() - 1) + line + line + line + line + line + line + line + "  " + line);
}

}  // namespace
}  // namespace clprof::results
