#include <gtest/gtest.h>

#include "made_up_log.hpp"
#include "scratch.hpp"

namespace clprof::input {
namespace {

TEST(Definitions, WhatIsDefinedAgainIsKeptOnce) {
  const test::Scratch scratch;
  test::MadeUpLog log(scratch / "a");
  uint32_t id = 0;
  const auto frame = [&](uint32_t parent, uint32_t line) {
    log.definitions.record(log::FrameRecord{.id = ++id,
                                            .parent = parent,
                                            .kind = log::FrameKind::python,
                                            .function = log.string("f"),
                                            .file = log.string("/app.py"),
                                            .line = line});
    return id;
  };
  for (uint64_t time = 1; time <= 300; ++time) {
    const uint32_t stack = frame(frame(0, 10 + time % 2), 20);
    log.command(log.define({.kind = log::Kind::kernel, .name = log.string("k"), .queue = 1, .stack = stack}),
                time, time, time + 1);
  }
  log.finish();
  model::Trace trace = open_trace({scratch / "a"});
  EXPECT_EQ(trace.model().sites.size(), 2);
  EXPECT_EQ(trace.model().frames.size(), 4);
  const std::vector<model::Command> commands = test::Collected(trace).commands;
  ASSERT_EQ(commands.size(), 300);
  for (const model::Command& command : commands)
    EXPECT_EQ(command.site->stack->caller->line, 10 + command.id % 2);
}

TEST(Definitions, AnAllocationKeepsItsSize) {
  const test::Scratch scratch;
  test::MadeUpLog log(scratch / "a");
  const uint32_t site = log.site("", log::Kind::allocation, 0, {.bytes = 4096});
  const log::Shape other{.bytes = 100};
  log.launch(site, 1, 2);
  log.events.call(2, site, &other, test::MadeUpLog::kStart + 3, test::MadeUpLog::kStart + 4);
  log.finish();
  model::Trace trace = open_trace({scratch / "a"});
  const std::vector<model::HostCall> calls = test::Collected(trace).calls;
  EXPECT_EQ(calls.at(0).bytes, 4096);
  EXPECT_EQ(calls.at(1).bytes, 100);
}

}  // namespace
}  // namespace clprof::input
