// What is made of whole stacks: which call is blamed, and how it is named.
#include <gmock/gmock.h>

#include <random>

#include "analysis/forecast/forecast.hpp"
#include "analysis/host/host_summary.hpp"
#include "analysis/summary/summary.hpp"
#include "explained.hpp"
#include "symbols/owners.hpp"

namespace clprof::analysis {
namespace {

using namespace test;
using log::Block;
using log::ThreadState;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// A program whose main thread is looked at each millisecond. A stack is the id of its innermost frame.
class Program {
 public:
  struct Line {
    std::string file;
    std::string function;
    uint32_t number = 0;
    std::string text;
    std::vector<Block> blocks;
  };

  explicit Program(std::string_view command = "python job.py", std::string_view problem = "")
      : run(log::Api::opencl, {.pid = 70, .host = "node", .command = command, .folder = "/src"}) {
    run.log.definitions.record(log::SamplingRecord{.period = kMilli, .native_problem = problem});
    run.log.definitions.record(log::SampledThreadRecord{1, 70});
    run.log.definitions.record(log::SampledThreadRecord{2, 71});
  }

  uint32_t python(uint32_t caller, const Line& line, log::Sleep sleep = {}) {
    const auto [file, is_new] = files_.try_emplace(line.file, files_.size() + 1);
    if (is_new && !line.text.empty())
      run.log.definitions.record(log::SourceFileRecord{file->second, line.file});
    if (!line.text.empty())
      run.log.definitions.record(log::SourceLineRecord{
          .file = file->second, .line = line.number, .text = line.text, .blocks = log::encoded(line.blocks)});
    return add({.parent = caller,
                .kind = log::FrameKind::python,
                .function = run.log.string(line.function),
                .file = run.log.string(line.file),
                .line = line.number,
                .sleep = sleep});
  }
  uint32_t native(uint32_t caller, const std::string& binary, const Line& line) {
    const uint32_t id = frames_ + 1;
    run.log.definitions.record(log::ModuleRecord{.id = id, .path = binary});
    run.log.definitions.record(log::NamedAddressRecord{
        .module = id, .address = id, .function = line.function, .file = line.file, .line = line.number});
    return add({.parent = caller, .module = id, .address = id});
  }
  uint32_t add(log::FrameRecord frame) {
    frame.id = ++frames_;
    run.log.definitions.record(frame);
    return frames_;
  }

  // Of a kernel that is over before the next look.
  void launch(uint32_t stack, const std::string& name = "work", uint64_t time = 10 * kMicro) {
    const uint32_t site = run.log.define({.kind = Kind::kernel,
                                          .call = run.log.string("call"),
                                          .name = run.log.string(name),
                                          .queue = 11,
                                          .stack = stack});
    const uint64_t at = MadeUpLog::kStart + run.now;
    run.log.events.completion(run.log.launch(site, run.now, run.now), {at, at, at, at + time});
    run.host(time);
  }
  // With `of_helper`, a second thread is blocked there meanwhile.
  void spend(uint32_t stack, int milliseconds, ThreadState state = ThreadState::running,
             uint32_t of_helper = 0) {
    const auto change_of = [](int thread, ThreadState found, uint32_t at) {
      return std::string{static_cast<char>(thread << log::SamplesRecord::kCodeBits | static_cast<int>(found)),
                         static_cast<char>(at)};
    };
    const std::string change =
        change_of(1, state, stack) + (of_helper != 0 ? change_of(2, ThreadState::blocked, of_helper) : "");
    for (int i = 0; i < milliseconds; ++i) {
      run.log.events.time(MadeUpLog::kStart + run.now);
      run.log.events.record(log::SamplesRecord{.changes = change});
      run.host(kMilli);
    }
  }
  void loop(uint32_t launcher, auto&& body) {
    for (int step = 0; step < 20; ++step) {
      launch(launcher);
      body();
    }
    launch(launcher);
  }

  MadeUpRun run;

 private:
  uint32_t frames_ = 0;
  std::map<std::string, uint32_t> files_;
};

const std::vector<Block> kInLoop{{1, Block::Kind::loop}};
const std::string kJob = "/src/job.py", kLazy = "/env/site-packages/lazy/engine/run.py";

// The pieces of the largest host part, without their times.
std::vector<std::string> pieces(const Explained& explained, bool is_before_first_call = false) {
  std::vector<std::string> all;
  const auto part = std::ranges::find_if(explained.result.devices.at(0).parts, [&](const Part& each) {
    return each.cause == Cause::host && each.is_before_first_call == is_before_first_call;
  });
  for (const Running& each : part->running) {
    all.push_back(each.where());
    for (const Leaf& leaf : each.leaves) all.back() += "; " + leaf.name;
  }
  return all;
}

std::map<std::string, Time> own_milliseconds(const std::string& path, const std::string& by) {
  model::Trace trace = input::open_trace({path}, {});
  std::map<std::string, Time> rows;
  for (const HostRow& row : summarize_host(trace, by).rows) {
    if (row.self >= 2 * kMilli) rows[row.name] = row.self / kMilli;
  }
  return rows;
}

// Each step launches a kernel of 8 ms, sleeps until that has ended, and then sleeps in a queue.
Time gain_of_halving(int on_queue) {
  Program job;
  const uint32_t launcher = job.python(0, {kJob, "<module>", 2});
  const auto sleep_at = [&](uint32_t line, const char* module, const char* function) {
    return job.python(job.python(0, {kJob, "<module>", line}),
                      {std::string("/usr/lib/python3.11/") + module, function, 9});
  };
  const uint32_t signal = sleep_at(3, "threading.py", "Event.wait"),
                 queue = sleep_at(4, "queue.py", "Queue.get");
  for (int step = 0; step < 20; ++step) {
    job.launch(launcher, "work", 8 * kMilli);
    job.run.now -= 8 * kMilli;
    job.spend(signal, 8, ThreadState::blocked);
    job.spend(queue, on_queue, ThreadState::blocked);
  }
  job.launch(launcher);
  model::Trace trace = input::open_trace({job.run.finish()}, {});
  const Forecast::Figures wall = forecast(trace, {Hypothesis::speed_up("name:work=2")}, {}).run;
  EXPECT_EQ(wall.replayed, wall.recorded);
  return wall.recorded - wall.forecast.value_or(0);
}

TEST(HostStacks, ASleepOnASignalFollowsItsKernelAndOneOnAQueueKeepsItsPace) {
  EXPECT_NEAR(gain_of_halving(0), 20 * 4 * kMilli, kMilli);
  EXPECT_NEAR(gain_of_halving(12), 0, kMilli);
}

// Each of 40 steps waits 12 ms for something, and then runs `first` and `second` for 8 ms each. A helper
// thread works during the wait, and during the last `busy` of those two functions.
struct Fed {
  explicit Fed(int busy, log::Sleep sleep = log::Sleep::on_lock) {
    const uint32_t launcher = job.python(0, {kJob, "<module>", 2});
    const uint32_t wait = job.python(0, {kJob, "<module>", 3}, sleep);
    const uint32_t first = job.python(0, {kJob, "first", 5}), second = job.python(0, {kJob, "second", 7});
    const uint32_t load = job.python(0, {kJob, "load", 9}, log::Sleep::by_itself),
                   idle = job.python(0, {kJob, "serve", 11}, log::Sleep::on_lock);
    for (int step = 0; step < 40; ++step) {
      job.launch(launcher, "one");
      job.spend(wait, 12, ThreadState::blocked, busy >= 0 ? load : idle);
      job.launch(launcher, "two");
      job.spend(first, 8, ThreadState::running, busy >= 2 ? load : idle);
      job.launch(launcher, "three");
      job.spend(second, 8, ThreadState::running, busy >= 1 ? load : idle);
    }
    job.launch(launcher, "one");
    path = job.run.finish();
  }

  Forecast halve(const std::string& function) const {
    model::Trace trace = input::open_trace({path}, {});
    return forecast(trace, {Hypothesis::speed_up("function:" + function + "=2")}, {});
  }
  // In milliseconds a step.
  double gain_of_halving(const std::string& function) const {
    const Forecast::Figures wall = halve(function).run;
    EXPECT_EQ(wall.replayed, wall.recorded);
    return static_cast<double>(wall.recorded - wall.forecast.value_or(0)) / (40.0 * kMilli);
  }

  Program job;
  std::string path;
};

TEST(HostStacks, AHelperThatNeverRestsSetsThePace) {
  const Fed fed(2);
  EXPECT_NEAR(fed.gain_of_halving("first"), 0, 0.2);
  EXPECT_NEAR(fed.gain_of_halving("second"), 0, 0.2);
  EXPECT_NEAR(fed.gain_of_halving("load"), 12, 0.4);
}

TEST(HostStacks, AHelperThatWorksOnRequestHoldsOnlyItsWait) {
  const Fed fed(0);
  EXPECT_NEAR(fed.gain_of_halving("first"), 4, 0.2);
  EXPECT_NEAR(fed.gain_of_halving("second"), 4, 0.2);
  EXPECT_NEAR(fed.gain_of_halving("load"), 6, 0.2);
}

TEST(HostStacks, AJobHidesOnlyWhatRunsBesideIt) {
  const Fed fed(1);
  EXPECT_NEAR(fed.gain_of_halving("first"), 4, 0.6);
  EXPECT_NEAR(fed.gain_of_halving("second"), 0, 0.6);
}

TEST(HostStacks, ATimerKeepsItsLengthWhateverAHelperDoes) {
  const Fed fed(2, log::Sleep::by_itself);
  EXPECT_NEAR(fed.gain_of_halving("first"), 4, 0.2);
  EXPECT_EQ(fed.halve("first").doubt, "");
}

// The helper is in one sleep from the start, and it wakes at the end of the join only if that is for it.
TEST(HostStacks, AJoinHoldsTheWholeRunOnlyIfItsHelperEndsIt) {
  for (const bool is_for_helper : {true, false}) {
    Program job;
    const uint32_t launcher = job.python(0, {kJob, "<module>", 2}), work = job.python(0, {kJob, "work", 5});
    const uint32_t join = job.python(0, {kJob, "<module>", 3}, log::Sleep::on_lock),
                   nap = job.python(0, {kJob, "nap", 9}, log::Sleep::by_itself),
                   idle = job.python(0, {kJob, "serve", 11}, log::Sleep::on_lock);
    job.spend(launcher, 1, ThreadState::running, nap);
    job.loop(launcher, [&] { job.spend(work, 10); });
    job.spend(join, 100, ThreadState::blocked);
    job.launch(launcher);
    job.spend(launcher, 100, ThreadState::running, is_for_helper ? idle : 0);
    model::Trace trace = input::open_trace({job.run.finish()}, {});
    const Forecast::Figures wall = forecast(trace, {Hypothesis::speed_up("function:work=2")}, {}).run;
    EXPECT_NEAR(wall.recorded - wall.forecast.value_or(0), is_for_helper ? 0 : 100 * kMilli, 6 * kMilli);
  }
}

// The samples show only a wait on a pipe. The work before it varies by up to 3 ms, and the other side by 1
// ms.
TEST(HostStacks, TheJitterOfAWaitTellsWhetherTheOtherSideKeepsItsPace) {
  for (const bool keeps_pace : {true, false}) {
    Program job;
    std::mt19937 random(7);
    const uint32_t launcher = job.python(0, {kJob, "<module>", 2}), work = job.python(0, {kJob, "work", 5}),
                   wait = job.python(0, {kJob, "<module>", 3}, log::Sleep::on_process);
    int worked = 0;
    job.loop(launcher, [&] {
      for (int step = 0; step < 3; ++step) {
        const int length = 10 + static_cast<int>(random() % 4), other = static_cast<int>(random() % 2);
        worked += length;
        job.spend(work, length);
        job.launch(launcher, "one");
        job.spend(wait, other + (keeps_pace ? 25 - length : 12), ThreadState::blocked);
        job.launch(launcher, "two");
      }
    });
    model::Trace trace = input::open_trace({job.run.finish()}, {});
    const Forecast result = forecast(trace, {Hypothesis::speed_up("function:work=2")}, {});
    EXPECT_NEAR(result.run.recorded - result.run.forecast.value_or(0), keeps_pace ? 0 : worked * kMilli / 2,
                15 * kMilli);
    EXPECT_EQ(result.doubt, "");
  }
}

TEST(HostStacks, AWaitForSomethingUnseenWidensTheRangeToNoGain) {
  for (const log::Sleep sleep : {log::Sleep::on_lock, log::Sleep::on_process}) {
    const Forecast result = Fed(-1, sleep).halve("first");
    EXPECT_LT(result.run.forecast, result.run.recorded);
    EXPECT_GE(result.run.high, result.run.recorded);
    EXPECT_THAT(result.doubt, HasSubstr("job.py:3"));
  }
}

TEST(HostStacks, ACallIsAddedUpBeforeItIsRanked) {
  Program job;
  const uint32_t main = job.python(0, {kJob, "<module>", 30}), read = job.python(main, {kJob, "main", 21});
  const uint32_t first = job.python(read, {kJob, "read", 3}), second = job.python(read, {kJob, "read", 4});
  const uint32_t save = job.python(job.python(main, {kJob, "main", 23}), {kJob, "save", 9});
  job.loop(job.python(main, {kJob, "main", 22}), [&] {
    job.spend(first, 5);
    job.spend(second, 4);
    job.spend(save, 6);
  });
  const Explained explained(job.run);
  EXPECT_THAT(pieces(explained),
              ElementsAre("in read, called in main at job.py:21; read at job.py:3; read at job.py:4",
                          "in save at job.py:9"));
  EXPECT_THAT(explained.advice(), ElementsAre("host_work job.py:21"));
}

TEST(HostStacks, ALineThatHoldsUpTwoLaunchesIsOneFinding) {
  Program job;
  const uint32_t first = job.python(job.python(0, {kJob, "<module>", 10}), {kJob, "read", 3});
  const uint32_t second = job.python(job.python(0, {kJob, "<module>", 12}), {kJob, "read", 3});
  const uint32_t other = job.python(0, {kJob, "<module>", 11});
  job.loop(job.python(0, {kJob, "<module>", 13}), [&] {
    job.spend(first, 5);
    job.launch(other, "other");
    job.spend(second, 5);
  });
  const Explained explained(job.run);
  ASSERT_THAT(explained.advice(), ElementsAre("host_work job.py:3"));
  EXPECT_GT(explained.result.advice[0].saves, 170 * kMilli);
}

// The library is called from the user's loop, or has the loop itself.
std::vector<std::string> pieces_in_library(bool has_the_loop) {
  Program job;
  const uint32_t line =
      job.python(0, {kJob, "<module>", 3, "lazy.realize()", has_the_loop ? std::vector<Block>() : kInLoop});
  const uint32_t decorator = job.python(line, {kLazy, "timed", 50, "return f(*args, **kwargs)"});
  const uint32_t schedule = job.python(decorator, {kLazy, "realize", 7, "schedule()", kInLoop});
  const uint32_t rewrite = job.python(schedule, {kLazy, "rewrite", 20}),
                 fuse = job.python(schedule, {kLazy, "fuse", 30});
  job.loop(job.python(decorator, {kLazy, "realize", 8, "launch()", kInLoop}), [&] {
    job.spend(rewrite, 6);
    job.spend(fuse, 3);
  });
  return pieces(Explained(job.run));
}

TEST(HostStacks, ALibraryIsOneCallUnlessItHasTheLoop) {
  EXPECT_THAT(pieces_in_library(false), ElementsAre("in lazy.realize, called at job.py:3; rewrite; fuse"));
  EXPECT_THAT(pieces_in_library(true),
              ElementsAre("in rewrite at lazy/.../run.py:20", "in fuse at lazy/.../run.py:30"));
}

TEST(HostStacks, AHookIsNeverTheLine) {
  Program job;
  const uint32_t hook = job.python(job.python(0, {kJob, "forward", 5}),
                                   {"/src/parameter.py", "Weight.__torch_function__", 122});
  job.loop(hook, [&] { job.spend(hook, 5); });
  const Explained explained(job.run);
  EXPECT_THAT(pieces(explained), ElementsAre("in forward at job.py:5"));
  EXPECT_EQ(explained.trace.model().sites.front().source_line(), kJob + ":5");
}

TEST(HostStacks, AWaitInALibraryIsNotItsDecorators) {
  Program job;
  const uint32_t decorator =
      job.python(job.python(0, {kJob, "<module>", 3}),
                 {"/env/site-packages/torch/utils/_contextlib.py", "decorate_context", 9});
  job.launch(job.python(decorator, {kLazy, "generate", 7}));
  const model::Trace trace = input::open_trace({job.run.finish()}, {});
  const HiddenWait wait = hidden_wait(trace.model().sites.front()).value_or(HiddenWait());
  EXPECT_EQ(wait.library + " " + wait.entry, "lazy generate");
}

TEST(HostStacks, AWaitInAHeaderLibraryIsThatLibrarys) {
  Program job("./heat");
  const uint32_t line = job.native(0, "/src/heat", {"/src/heat.cpp", "main", 43});
  const uint32_t solve = job.native(line, "/src/heat", {"/usr/include/vcl/cg.hpp", "vcl::solve(int)", 70});
  job.launch(job.native(solve, "/src/heat", {"/usr/include/vcl/memory.hpp", "vcl::read(int)", 9}));
  const model::Trace trace = input::open_trace({job.run.finish()}, {});
  const HiddenWait wait = hidden_wait(trace.model().sites.front()).value_or(HiddenWait());
  EXPECT_THAT((std::array{wait.library, wait.entry, wait.waiting}),
              ElementsAre("vcl", "vcl::solve", "vcl::read (memory.hpp:9)"));
}

TEST(HostStacks, TheRuntimeAndADriversThreadAreNotOpened) {
  Program job("./heat");
  const std::string libc = "/lib/libc.so.6";
  const uint32_t line = job.native(0, "/src/heat", {"/src/heat.cpp", "main", 43});
  const uint32_t solve = job.native(line, "/src/heat", {"/usr/include/vcl/cg.hpp", "vcl::solve(int)", 70});
  const uint32_t lock = job.native(job.native(solve, libc, {"", "malloc"}), libc, {"", "lock_wait"});
  const uint32_t worker =
      job.native(job.native(0, libc, {"", "start_thread"}), "/lib/libdriver.so", {"", "work"});
  const uint32_t kernel = job.native(worker, "/cache/kernel.so", {"", "scale"});
  job.loop(line, [&] {
    job.spend(lock, 5);
    job.spend(kernel, 3);
  });
  EXPECT_THAT(pieces(Explained(job.run)),
              ElementsAre("in vcl::solve, called in main at heat.cpp:43; malloc", "in libdriver.so; scale"));
}

TEST(HostStacks, AdviceSpeaksTheProgramsLanguage) {
  for (const bool is_python : {true, false}) {
    Program job(is_python ? "python job.py" : "./heat");
    const uint32_t line =
        is_python ? job.python(0, {kJob, "main", 3}) : job.native(0, "/src/heat", {"/src/heat.c", "main", 3});
    const uint32_t copy = job.run.log.define(
        {.kind = Kind::copy_d2h, .queue = 11, .flags = log::site_flag::kBlocking, .stack = line});
    for (int step = 0; step < 100; ++step) {
      job.launch(line);
      const uint64_t now = job.run.now, at = MadeUpLog::kStart + now;
      job.run.log.events.completion(job.run.log.launch(copy, now, now + 100 * kMicro),
                                    {at, at, at, at + kMicro});
      job.run.host(100 * kMicro);
    }
    EXPECT_THAT(Explained(job.run).result.advice.at(0).change,
                HasSubstr(is_python ? "(is_blocking=False)" : "(CL_FALSE)"));
  }
}

std::vector<std::string> pieces_with_awaits(uint32_t awaits) {
  Program job;
  const std::vector<Block> blocks{{4, Block::Kind::function}, {5, Block::Kind::loop}};
  const uint32_t start = job.python(0, {kJob, "<module>", 20, "asyncio.run(main())"});
  const uint32_t once =
      job.python(start, {"/usr/lib/python3.12/asyncio/base_events.py", "BaseEventLoop._run_once", 1});
  const uint32_t idle = job.python(once, {"/usr/lib/python3.12/selectors.py", "EpollSelector.select", 2});
  for (uint32_t i = 0; i < awaits; ++i) job.python(0, {kJob, "main", 6 + i, "await fetch()", blocks});
  job.loop(job.python(once, {kJob, "main", 9, "launch()", blocks}),
           [&] { job.spend(idle, 5, ThreadState::blocked); });
  return pieces(Explained(job.run));
}

TEST(HostStacks, AnAwaitHasALineIfOnlyOneCanBeMeant) {
  EXPECT_THAT(pieces_with_awaits(1), ElementsAre("in an await in main at job.py:6"));
  EXPECT_THAT(pieces_with_awaits(2), ElementsAre("in an await"));
}

TEST(HostStacks, TheBackwardPassHasTheLineThatAskedForIt) {
  Program job;
  const uint32_t waiting =
      job.python(job.python(0, {kJob, "train", 6}),
                 {"/env/site-packages/torch/autograd/graph.py", "_engine_run_backward", 9});
  const uint32_t backward =
      job.add({.parent = job.python(0, {kJob, "train", 5}), .kind = log::FrameKind::backward, .thread = 70});
  job.run.log.events.set_thread(71);
  job.loop(backward, [&] { job.spend(waiting, 5, ThreadState::blocked); });
  const Explained explained(job.run);
  EXPECT_THAT(pieces(explained), ElementsAre("in the backward pass, called in train at job.py:6"));
  EXPECT_THAT(explained.result.advice.at(0).change, Not(HasSubstr("asleep")));
}

TEST(HostStacks, NativeCodeHasItsLineItsCallAndItsSymbol) {
  Program job("./heat");
  const auto in_main = [&](uint32_t line) {
    return job.native(0, "/src/heat", {"/src/heat.cpp", "main", line});
  };
  const uint32_t mesh = job.native(in_main(10), "/src/heat", {"/src/heat.cpp", "make_mesh(int)", 4});
  const uint32_t solve = job.native(
      in_main(21), "/src/heat", {"/usr/include/vcl/cg.hpp", "vcl::vector<float> vcl::solve<float>(int)", 70});
  const uint32_t factor = job.native(
      solve, "/src/heat", {"/usr/include/vcl/ilu.hpp", "void vcl::ilu<float>::apply(int) const", 8});
  const uint32_t unnamed = job.native(in_main(22), "/usr/lib/libz.so.1", {});
  job.run.host(29 * kMilli);
  job.spend(mesh, 50);
  job.loop(in_main(20), [&] {
    job.spend(factor, 5);
    job.spend(unnamed, 2);
  });
  const Explained explained(job.run);
  EXPECT_THAT(pieces(explained), ElementsAre("in vcl::solve, called in main at heat.cpp:21; vcl::ilu::apply",
                                             "in libz.so.1, called in main at heat.cpp:22"));
  EXPECT_THAT(pieces(explained, true), ElementsAre("in make_mesh at heat.cpp:4"));
  using testing::Pair;
  EXPECT_THAT(own_milliseconds(job.run.path, "symbol"),
              ElementsAre(Pair("(before the first GPU call)", 30), Pair("libz.so.1", 40),
                          Pair("make_mesh (heat)", 50), Pair("vcl::ilu::apply (heat)", 100)));
  EXPECT_EQ(own_milliseconds(job.run.path, "function").at("vcl::solve"), 100);
}

TEST(HostStacks, AnExtensionWithLinesIsTheUsersOwn) {
  Program job;
  const uint32_t own =
      job.native(job.python(0, {kJob, "main", 3}), "/src/_mesh.so", {"/src/mesh.c", "refine", 40});
  const uint32_t installed = job.native(job.python(0, {kJob, "main", 4}), "/env/site-packages/numpy/_core.so",
                                        {"/build/loops.c", "add", 7});
  job.loop(job.python(0, {kJob, "main", 5}), [&] {
    job.spend(own, 5);
    job.spend(installed, 2);
  });
  EXPECT_THAT(pieces(Explained(job.run)), ElementsAre("in refine at mesh.c:40", "in main at job.py:4; add"));
}

TEST(HostStacks, WhatWouldAllowStacksIsSaidOnlyWhereTheyWouldHelp) {
  for (const ThreadState state : {ThreadState::running, ThreadState::blocked}) {
    Program job("./heat", "lower the limit");
    job.loop(job.native(0, "/src/heat", {"/src/heat.c", "main", 20}), [&] { job.spend(0, 5, state); });
    Explained explained(job.run);
    const size_t expected = state == ThreadState::running;
    EXPECT_THAT(pieces(explained), ElementsAre("with no stack"));
    EXPECT_EQ(std::ranges::count(explained.result.limits, "Lower the limit."), expected);
    EXPECT_EQ(std::ranges::count(summarize_host(explained.trace, "function").notices, "lower the limit"),
              expected);
  }
}

TEST(HostStacks, AWarmUpHandsOverWithTheCallAfterIt) {
  for (const bool is_in_loop : {false, true}) {
    Program job;
    for (const uint32_t number : {2, 3}) {
      const uint32_t line = job.python(
          0, {kJob, "<module>", number, "lazy.fit()", is_in_loop ? kInLoop : std::vector<Block>()});
      job.launch(job.python(line, {kLazy, "fit", 7}), "first");
      job.launch(job.python(line, {kLazy, "fit", 8}), "second");
    }
    const model::Trace trace = input::open_trace({job.run.finish()}, {});
    EXPECT_EQ(trace.model().sites.front().hands_over, !is_in_loop);
  }
}

TEST(HostStacks, TablesGoDownWhereOneLineHandsOver) {
  for (const bool is_one_line : {true, false}) {
    Program job;
    const uint32_t line = job.python(0, {kJob, "<module>", 3});
    job.launch(job.python(line, {kLazy, "fit", 7}), "small", kMilli);
    job.launch(job.python(line, {kLazy, "fit", 8}), "large", 5 * kMilli);
    for (uint32_t i = 0; i < (is_one_line ? 1 : 2); ++i)
      job.launch(job.python(0, {kJob, "<module>", 4 + i}), "own");
    model::Trace trace = input::open_trace({job.run.finish()}, {});
    const Summary summary =
        summarize(trace, *std::ranges::find(groupings(), std::string_view("line"), &Grouping::name));
    const SummaryRow& row = summary.rows.at(0);
    EXPECT_EQ(row.name, is_one_line ? kLazy + ":8" : kJob + ":3");
    EXPECT_EQ(row.main_site->source_line(), kJob + ":3");
    EXPECT_EQ(symbols::short_source(*row.main_site->library_frame, *row.main_site->process),
              "lazy/.../run.py:8");
  }
}

}  // namespace
}  // namespace clprof::analysis
