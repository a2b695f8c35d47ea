#include <fmt/core.h>
#include <gmock/gmock.h>

#include <fstream>

#include "made_up_run.hpp"

namespace clprof::input {
namespace {

using testing::ElementsAre;

class Edges : public testing::Test {
 protected:
  using How = log::AwaitedRecord::How;

  uint64_t launch(const std::string& name, uint32_t queue, uint8_t flags = 0) {
    run.launch({1, name, name == "barrier" || name == "marker" ? Kind::marker : Kind::kernel, queue, flags},
               test::kMilli);
    return run.last_call;
  }

  // A call that waits, and what happens while it does.
  void block(
      const std::string& call, uint32_t queue, const std::function<void()>& meanwhile = [] {},
      int32_t error = 0) {
    const uint64_t id = ++blocking_calls;
    const uint32_t name = run.log.string(call);
    const uint32_t site = run.log.define({.api = Api::cuda,
                                          .kind = Kind::sync,
                                          .call = name,
                                          .name = name,
                                          .queue = queue != 0 ? 10 + queue : 0});
    run.log.events.call_entered(id, site, nullptr, test::MadeUpLog::kStart + run.now);
    meanwhile();
    run.log.events.call_returned(id, test::MadeUpLog::kStart + ++run.now, error);
  }
  void awaits(const log::AwaitedRecord& record) { run.log.events.record(record); }

  // "a < b" if a's commands waited for b's, and "a << b" if its thread did. "..b" is all of a queue up to b.
  std::vector<std::string> found() {
    Trace trace = open_trace({run.finish()});
    const test::Collected all(trace);
    std::map<uint64_t, std::string> names{{0, "?"}};
    for (const HostCall& call : all.calls) names[call.id] = *call.site->name;
    for (const Command& command : all.commands) EXPECT_EQ(names.at(command.launch), *command.site->name);
    std::vector<std::string> edges;
    edges.reserve(all.waits.size());
    for (const Wait& wait : all.waits)
      edges.push_back((wait.by == Wait::By::poll ? "poll" : names.at(wait.waiting)) +
                      (wait.by == Wait::By::launch ? " < " : " << ") + (wait.queue ? ".." : "") +
                      names.at(wait.awaited));
    return edges;
  }

  test::MadeUpRun run;
  uint64_t blocking_calls = log::kDriverIdBase;
};

TEST_F(Edges, ALongWaitListIsWholeAndNeedsNoTimes) {
  std::vector<uint64_t> calls;
  std::vector<std::string> expected;
  for (int i = 0; i < 1000; ++i) {
    calls.push_back(launch(std::to_string(i), 1, log::site_flag::kUntimed));
    expected.push_back("join < " + std::to_string(i));
  }
  for (const uint64_t call : calls) run.await(call);
  launch("join", 2, log::site_flag::kUntimed);
  launch("next", 2);
  EXPECT_EQ(found(), expected);
}

TEST_F(Edges, AnEventStandsForItsStreamAndWhatThatStillAwaits) {
  launch("a", 1);
  launch("b", 2);
  run.record_event(7, 1);
  launch("later", 1);
  run.await_event(7, 2);
  run.record_event(8, 2);
  run.await_event(8, 3);
  launch("c", 3);
  EXPECT_THAT(found(), ElementsAre("c < ..a", "c < ..b"));
}

TEST_F(Edges, OutOfOrderABarrierFollowsAllAndIsFollowedByAll) {
  run.add_out_of_order_queue(4);
  for (const char* name : {"a", "b", "barrier", "c", "d"}) launch(name, 4);
  block("clFinish", 4);
  EXPECT_THAT(found(), ElementsAre("barrier < ..b", "c < barrier", "d < barrier", "clFinish << ..d"));
}

TEST_F(Edges, ACallWaitsForWhatWasLaunchedBeforeItBegan) {
  launch("a", 1);
  block("clFinish", 1, [&] {
    run.log.events.set_thread(71);
    launch("meanwhile", 1);
    run.log.events.set_thread(70);
  });
  block("clFinish", 2);
  EXPECT_THAT(found(), ElementsAre("clFinish << ..a"));
}

TEST_F(Edges, ACallNamesItsEventsAndAPollWhatItFound) {
  const uint64_t a = launch("a", 1), b = launch("b", 2);
  run.record_event(7, 2);
  launch("read", 2, log::site_flag::kBlocking);
  block("clWaitForEvents", 0, [&] { awaits({.call = a}), awaits({.call = b}); });
  block("cuEventSynchronize", 0, [&] { awaits({.event = 7}), run.record_event(7, 2); });
  awaits({.event = 7, .how = How::polled});
  awaits({.queue = 11, .how = How::flushed});
  block(
      "refused", 0, [&] { awaits({.call = a}); }, -5);
  EXPECT_THAT(found(), ElementsAre("read << read", "clWaitForEvents << a", "clWaitForEvents << b",
                                   "cuEventSynchronize << ..b", "poll << ..read"));
}

TEST_F(Edges, WhatTheLogDoesNotNameIsSaidToBeUnknown) {
  launch("a", 1, log::site_flag::kWaits);
  launch("b", 2);
  block("clWaitForEvents", 0);
  block("cuCtxSynchronize", 0);
  launch("on another device", 3);
  block("cuCtxSynchronize", 0);
  EXPECT_THAT(found(), ElementsAre("a < ?", "clWaitForEvents << ?", "cuCtxSynchronize << ..a",
                                   "cuCtxSynchronize << ..b", "cuCtxSynchronize << ?"));
}

TEST(ImportedEdges, NameCallsByTheirCorrelation) {
  const auto event = [](const std::string& category, const std::string& name, int call,
                        const std::string& more = "") {
    return fmt::format(
        R"({{"ph": "X", "cat": "{}", "name": "{}", "pid": 1, "tid": 1, "ts": {}, "dur": 1, "args": {{"correlation": {}{}}}}},)",
        category, name, 10 * call + (category == "kernel" ? 5 : 0), call, more);
  };
  const auto launch = [&](int call, int stream) {
    return event("cuda_runtime", "cudaLaunchKernel", call) +
           event("kernel", "k", call, fmt::format(R"(, "device": 0, "stream": {})", stream));
  };
  const std::string of_event = R"(, "wait_on_stream": 7, "wait_on_cuda_event_record_corr_id": 2)";
  std::string events =
      launch(1, 7) + event("cuda_runtime", "cudaEventRecord", 2) + launch(3, 7) +
      event("cuda_runtime", "cudaStreamWaitEvent", 4) +
      event("cuda_sync", "Stream Wait Event", 4, R"(, "stream": 8)" + of_event) + launch(5, 8) +
      event("cuda_runtime", "cudaEventSynchronize", 6) + event("cuda_sync", "Event Sync", 6, of_event) +
      event("cuda_runtime", "cudaStreamSynchronize", 7) +
      event("cuda_sync", "Stream Sync", 7, R"(, "stream": 8)") +
      event("cuda_runtime", "cudaStreamSynchronize", 8) + event("cuda_runtime", "cudaDeviceSynchronize", 9);
  events.pop_back();
  const test::Scratch scratch;
  std::ofstream(scratch / "trace.json") << R"({"traceEvents": [)" << events << "]}";
  Trace trace = open_trace({scratch / "trace.json"});
  std::vector<std::pair<uint64_t, uint64_t>> edges;
  for (const Wait& wait : test::Collected(trace).waits) edges.emplace_back(wait.waiting, wait.awaited);
  EXPECT_EQ(edges, (decltype(edges){{5, 1}, {6, 1}, {7, 5}, {8, 0}, {9, 3}, {9, 5}}));
}

class MpiMessages : public testing::Test {
 protected:
  using Change = log::RequestChange;
  using MessageKind = log::MessageKind;
  static constexpr int32_t kAny = log::kAnyOrUnknown;

  void at(uint64_t time, const auto& record) {
    log.events.time(test::MadeUpLog::kStart + time);
    log.events.record(record);
  }
  void enter(uint64_t id, uint64_t time) {
    log.events.call_entered(id, site, nullptr, test::MadeUpLog::kStart + time);
  }
  void leave(uint64_t id, uint64_t time) { log.events.call_returned(id, test::MadeUpLog::kStart + time, 0); }

  // Each one's peer, tag, start, end, and the calls that began and ended it.
  using Facts = std::array<int64_t, 6>;
  std::vector<Facts> found() {
    log.finish();
    Trace trace = open_trace({scratch / "a"});
    std::vector<Facts> all;
    for (const Message& each : test::Collected(trace).messages)
      all.push_back({each.peer, each.tag, each.start, each.end, static_cast<int64_t>(each.begun_in),
                     static_cast<int64_t>(each.ended_in)});
    return all;
  }

  test::Scratch scratch;
  test::MadeUpLog log{scratch / "a"};
  uint32_t site = log.site("", Kind::communication, 0);
};

TEST_F(MpiMessages, ABlockingCallHasItsTimesAndAWildcardsSource) {
  at(1, log::MessageRecord{.call = 1, .peer = 2, .tag = 5});
  at(1, log::MessageRecord{.call = 1, .kind = MessageKind::receive, .peer = kAny, .tag = kAny});
  enter(1, 10);
  at(10, log::RequestRecord{.call = 1, .source = 3, .tag = 6});
  leave(1, 20);
  at(20, log::MessageRecord{.call = 2, .kind = MessageKind::receive, .peer = 4});
  enter(2, 30);
  EXPECT_THAT(found(), ElementsAre(Facts{2, 5, 10, 20, 1, 1}, Facts{3, 6, 10, 20, 1, 1},
                                   Facts{4, 0, 30, kNoTime, 2, 2}));
}

TEST_F(MpiMessages, ARequestEndsInTheWaitOrTestThatCompletesIt) {
  at(1, log::MessageRecord{.request = 7, .kind = MessageKind::receive, .peer = kAny, .tag = 1});
  at(2, log::MessageRecord{.request = 8, .peer = 2});
  at(3, log::MessageRecord{.request = 8, .peer = 3});
  at(4, log::MessageRecord{.request = 9, .peer = 4});
  at(5, log::MessageRecord{.request = 10, .peer = 5});
  at(6, log::RequestRecord{.request = 9, .change = Change::cancelled});
  at(7, log::RequestRecord{.request = 8});
  enter(1, 10);
  for (const uint64_t request : {7, 8, 9})
    at(10, log::RequestRecord{.call = 1, .request = request, .source = 6});
  leave(1, 20);
  EXPECT_THAT(found(), ElementsAre(Facts{2, 0, 2, 7, 0, 0}, Facts{6, 1, 1, 20, 0, 1},
                                   Facts{3, 0, 3, 20, 0, 1}, Facts{5, 0, 5, kNoTime, 0, 0}));
}

TEST_F(MpiMessages, APersistentRequestGivesOneForEachStart) {
  at(1, log::MessageRecord{.request = 7, .peer = 2, .is_persistent = true});
  for (const uint64_t start : {10, 20}) {
    at(start, log::RequestRecord{.request = 7, .change = Change::started});
    at(start + 5, log::RequestRecord{.request = 7});
  }
  at(30, log::RequestRecord{.request = 7, .change = Change::freed});
  at(40, log::RequestRecord{.request = 7, .change = Change::started});
  EXPECT_THAT(found(), ElementsAre(Facts{2, 0, 10, 15, 0, 0}, Facts{2, 0, 20, 25, 0, 0}));
}

}  // namespace
}  // namespace clprof::input
