#include <gmock/gmock.h>
#include <sqlite3.h>

#include <random>
#include <set>
#include <sstream>

#include "export/exporter.hpp"
#include "export/tables/csv_text.hpp"
#include "made_up_log.hpp"
#include "scratch.hpp"

namespace clprof::exports {
namespace {

using log::Kind;
using testing::ElementsAre;
using testing::HasSubstr;

struct Export : testing::Test {
  test::Scratch scratch;
  test::MadeUpLog log{scratch / "log"};

  std::vector<std::string> convert(decltype(Format::create) create) {
    log.finish();
    model::Trace trace = input::open_trace({scratch / "log"});
    OutputFile out(scratch / "out");
    const auto exporter = create(trace.model(), out, {});
    trace.read({exporter.get()});
    std::vector<std::string> notices = exporter->finish();
    out.commit();
    return notices;
  }

  std::vector<std::string> query(const std::string& sql) {
    sqlite3* database = nullptr;
    sqlite3_open((scratch / "out").c_str(), &database);
    std::vector<std::string> rows;
    const auto add = [](void* out, int, char** cells, char**) {
      static_cast<std::vector<std::string>*>(out)->emplace_back(cells[0]);
      return 0;
    };
    EXPECT_EQ(sqlite3_exec(database, sql.c_str(), add, &rows, nullptr), SQLITE_OK)
        << sqlite3_errmsg(database);
    sqlite3_close(database);
    return rows;
  }
};

TEST(CsvField, StaysText) {
  EXPECT_EQ(csv_field("plain"), "plain");
  EXPECT_EQ(csv_field("a,\"b\"\n"), "\"a,\"\"b\"\"\n\"");
  EXPECT_EQ(csv_field("=1+1"), "'=1+1");
  EXPECT_EQ(csv_field(" @x"), "' @x");
  EXPECT_EQ(csv_field("a;=1"), "\"a;=1\"");
  EXPECT_EQ(csv_field("\xff"), "�");
}

TEST_F(Export, CsvRowsAreByStartWithUntimedOnesLast) {
  log.launch(log.site("stuck"), 5, 6);
  log.command(log.site("late", Kind::kernel, 1, {.global = {100, 8, 1}, .block = {16, 8, 1}}), 10, 500, 510);
  log.command(log.site("", Kind::copy_d2h, 2, {.bytes = 64}), 20, 100, 130);
  convert(create_csv);
  const std::string text = test::read_file(scratch / "out");
  EXPECT_EQ(
      text.substr(text.find('\n') + 1),
      "copy_d2h,copy device to host,100,30,130,64,ok,opencl,card "
      "(0),2,node,7,,70,3,enqueue,20,20,20,20,,,,,,,,,,,,,,,,,,,,,\r\n"
      "kernel,late,500,10,510,,ok,opencl,card "
      "(0),1,node,7,,70,2,enqueue,10,10,10,10,100,8,1,7,1,1,16,8,1,,0,0,,,,,,,,,\r\n"
      "kernel,stuck,,,,,unfinished,opencl,card (0),1,node,7,,70,1,enqueue,5,6,,,,,,,,,,,,,0,0,,,,,,,,,\r\n");
}

TEST_F(Export, CsvGivesEachCommandOfASiteItsOwnShape) {
  const uint32_t site = log.site("k");
  uint64_t id = 0;
  for (const uint64_t size : {64, 96, 64}) {
    const log::Shape shape{.global = {size}, .bytes = size + 1, .block = {32}, .dynamic_shared = 5};
    const uint64_t time = test::MadeUpLog::kStart + ++id;
    log.events.call(id, site, &shape, time, time);
  }
  convert(create_csv);
  const std::string text = test::read_file(scratch / "out");
  EXPECT_EQ(
      text.substr(text.find('\n') + 1),
      "kernel,k,,,,65,unfinished,opencl,card (0),1,node,7,,70,1,enqueue,1,1,,,64,,,2,,,32,,,,0,5,,,,,,,,,\r\n"
      "kernel,k,,,,97,unfinished,opencl,card (0),1,node,7,,70,2,enqueue,2,2,,,96,,,3,,,32,,,,0,5,,,,,,,,,\r\n"
      "kernel,k,,,,65,unfinished,opencl,card "
      "(0),1,node,7,,70,3,enqueue,3,3,,,64,,,2,,,32,,,,0,5,,,,,,,,,\r\n");
}

TEST_F(Export, CsvRowsThatAreWrittenEarlyStayInOrder) {
  const uint32_t site = log.site("k"), other = log.site("k", Kind::kernel, 2);
  std::mt19937 random(9);
  std::multiset<uint64_t> starts;
  uint64_t straggler = 0;
  for (uint64_t time = 1; time <= 20'000; ++time) {
    const uint64_t start = time + random() % 3000;
    log.command(site, time, start, start);
    starts.insert(start);
    if (time == 6000) straggler = log.launch(other, time, time);
    if (time == 12'000) log.events.completion(straggler, {6000, 6000, *starts.insert(6000), 6001});
  }
  convert(create_csv);
  std::istringstream text(test::read_file(scratch / "out"));
  std::vector<uint64_t> found;
  for (std::string line; std::getline(text, line);) {
    if (line.starts_with("kernel,k,")) found.push_back(std::stoull(line.substr(9)));
  }
  EXPECT_EQ(found, std::vector(starts.begin(), starts.end()));
}

TEST_F(Export, CsvKeepsANameLongerThanAChunk) {
  const std::string name(300'000, 'n');
  log.command(log.site(name), 10, 20, 30);
  convert(create_csv);
  EXPECT_THAT(test::read_file(scratch / "out"), HasSubstr("kernel," + name + ",20,10,30,"));
}

TEST_F(Export, NvvpKeepsAwkwardNamesAsText) {
  const std::string quoted = "');DROP TABLE Version;--\",\\\n", long_name(65'536, 'x');
  uint64_t time = 0;
  for (const std::string& name : {quoted, std::string("a\xff😀核"), long_name}) {
    time += 100;
    log.command(log.site(name), time, time + 1, time + 2);
  }
  convert(create_nvvp);
  EXPECT_THAT(query("SELECT value FROM CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL k JOIN StringTable s ON s._id_ "
                    "= name ORDER BY start"),
              ElementsAre(quoted, "a��核", long_name));
  EXPECT_THAT(query("SELECT version FROM Version"), ElementsAre("12"));
}

TEST_F(Export, NvvpGivesOverlappingCommandsTheirOwnStreams) {
  const uint32_t site = log.site("k");
  log.command(site, 1, 100, 300);
  log.command(site, 2, 200, 400);
  log.command(site, 3, 300, 500);
  EXPECT_THAT(convert(create_nvvp), testing::IsEmpty());
  EXPECT_THAT(query("SELECT streamId FROM CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ORDER BY start"),
              ElementsAre("1", "2", "1"));
  EXPECT_THAT(query("SELECT value FROM CUPTI_ACTIVITY_KIND_NAME JOIN StringTable s ON s._id_ = name WHERE "
                    "objectKind = 5"),
              ElementsAre("queue 1", "queue 1 (lane 2)"));
}

TEST_F(Export, NvvpAvoidsWhatTheViewerRejectsAndCountsIt) {
  log.launch(log.site("stuck"), 0, 0);
  log.command(log.site("instant"), 1, 50, 50);
  log.command(log.site("", Kind::map), 2, 60, 70);
  log.command(log.site("", Kind::copy_h2h), 3, 80, 90);
  log.events.call_entered(99, log.site("", Kind::sync), nullptr, test::MadeUpLog::kStart + 100);
  EXPECT_THAT(convert(create_nvvp),
              ElementsAre(HasSubstr(
                  "4 commands: 1 copy_h2h (nvprof lists these), 1 map, 1 of zero duration, 1 unfinished")));
  EXPECT_THAT(query("SELECT count(*) FROM CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL"), ElementsAre("0"));
  EXPECT_THAT(
      query("SELECT count(*) FROM (SELECT 1 FROM CUPTI_ACTIVITY_KIND_MARKER WHERE timestamp > 0 AND "
            "length(objectId) = 12 GROUP BY id HAVING sum(flags) = 6 AND max(timestamp) > min(timestamp))"),
      ElementsAre("5"));
  EXPECT_THAT(query("SELECT count(*) FROM CUPTI_ACTIVITY_KIND_CONTEXT"), ElementsAre("1"));
  EXPECT_THAT(query("SELECT hex(attribute) FROM CUPTI_ACTIVITY_KIND_DEVICE_ATTRIBUTE"),
              ElementsAre("27000000", "51000000", "52000000"));
}

}  // namespace
}  // namespace clprof::exports
