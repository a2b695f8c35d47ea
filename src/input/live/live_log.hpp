#pragma once

#include "input/clprof/resolver.hpp"

namespace clprof::input {

// The commands of a log that is still being written. With no second pass, each is placed by the fit of its
// clock to the commands so far; durations are exact.
class LiveLog final {
 public:
  // These throw Error.
  LiveLog(Model& model, const std::string& path);
  // Finds what is new, and updates the process: its `end` is when it was last known to be alive.
  void refresh();
  // Passes on the commands that `refresh` found finished.
  void read(Visitor& visitor);

  // Sets where on the run's axis the process began.
  void begin_at(Time start);
  // Commands that have not finished, and calls that have not returned, and each thread's latest sample.
  void visit_open(Visitor& visitor);

  const Process& process() { return definitions_.process(); }
  const Epoch& epoch() const { return definitions_.epoch(); }
  uint64_t dropped() const;
  // Of the commands before this time, only totals are shown.
  Time detail_from() {
    const log::Checkpoint& checkpoint = reader_.checkpoint();
    return checkpoint.generation() != 0
               ? process().start + definitions_.since_start(checkpoint.record().detail_from)
               : 0;
  }
  const log::LogReader& reader() const { return reader_; }

 private:
  class OnePass final : public Resolver {
   public:
    explicit OnePass(LogDefinitions& definitions)
        : Resolver(definitions, LogMemory::Order::in_rounds), definitions_(definitions) {}

    void show_to(Visitor& visitor) { visitor_ = &visitor; }
    void command(Command& command, const log::DeviceTimes& times, LogDefinitions::QueueState& queue) override;
    void end_round();

   private:
    LogDefinitions& definitions_;
  };

  void take_definitions();

  log::LogReader reader_;
  LogDefinitions definitions_;
  OnePass resolver_{definitions_};
  LogJoiner joiner_{definitions_, resolver_};
};

}  // namespace clprof::input
