#include "settings/settings.hpp"

#include <gtest/gtest.h>

#include "settings/output_pattern.hpp"

namespace clprof::settings {
namespace {

TEST(Settings, Sizes) {
  EXPECT_EQ(parse_size("500M"), 500 << 20);
  EXPECT_EQ(parse_size(" 1.5 GiB\r"), 3ULL << 29);
  EXPECT_EQ(parse_size("4096"), 4096);
  for (const char* bad : {"", "M", "-1", "1e9", "1,5G", "5X", "99999999999T", "99999999999999999999999"}) {
    EXPECT_EQ(parse_size(bad), std::nullopt) << bad;
  }
}

TEST(Settings, Durations) {
  EXPECT_EQ(parse_duration("30s"), 30'000'000'000);
  EXPECT_EQ(parse_duration(".25ms"), 250'000);
  EXPECT_EQ(parse_duration("2"), 2'000'000'000);
  EXPECT_EQ(parse_duration("123456789012345678ns"), 123456789012345678);
  EXPECT_EQ(parse_duration("soon"), std::nullopt);
}

TEST(OutputPattern, ExpandsOnce) {
  const PatternValues values{"12", "%p", "3", [](const std::string& name) { return "<" + name + ">"; }};
  EXPECT_EQ(expand_pattern("%h-%p-%r-%q{JOB}-%%p", values), "%p-12-3-<JOB>-%p");
  for (const char* bad : {"%", "%x", "%q", "%q{", "%q{}", "%qA}"})
    EXPECT_EQ(expand_pattern(bad, values), std::nullopt) << bad;
}

TEST(OutputPattern, AVariableMayHoldAnAbsolutePathOrAFolder) {
  const auto with = [](const char* output, const char* value) {
    return file_pattern(output, "/here", [&](const std::string&) { return value; });
  };
  EXPECT_EQ(with("%q{SCRATCH}/a.clprof", "/scratch"), "%q{SCRATCH}/a.clprof");
  EXPECT_EQ(with("%q{SCRATCH}/a.clprof", "scratch"), "/here/%q{SCRATCH}/a.clprof");
  EXPECT_EQ(with("%q{SCRATCH}/a.clprof", ""), "/here/%q{SCRATCH}/a.clprof");
  EXPECT_EQ(with("%q{SCRATCH}", "/proc"), "%q{SCRATCH}/clprof-%h-%p.clprof");
  EXPECT_EQ(with("%q{SCRATCH}", "/new/"), "%q{SCRATCH}clprof-%h-%p.clprof");
}

TEST(OutputPattern, FoldersAndRelativePaths) {
  EXPECT_EQ(file_pattern("logs/", "/100%", {}), "/100%%/logs/clprof-%h-%p.clprof");
  EXPECT_EQ(file_pattern("/proc", "/here", {}), "/proc/clprof-%h-%p.clprof");
  EXPECT_EQ(file_pattern("a.clprof", "/", {}), "/a.clprof");
  EXPECT_EQ(with_suffix("/a.b/run.clprof", ".1"), "/a.b/run.1.clprof");
  EXPECT_EQ(with_suffix("/a.b/run", ".1"), "/a.b/run.1");
}

}  // namespace
}  // namespace clprof::settings
