#pragma once

#include <tuple>

#include "model/events.hpp"
#include "support/external_sorter.hpp"

namespace clprof::analysis {

using model::Time;

// Tells how much of some spans of time lies within others, in each process, and in bounded memory.
class Coverage {
 public:
  // These come in any order. Answers to questions with the same tag are added up.
  void cover(const model::Process& process, Time from, Time until) {
    add(process, Type::cover, from, until, 0);
  }
  void ask(const model::Process& process, Time from, Time until, size_t tag);
  void ask(const model::HostSample& sample, size_t tag);

  // Call once. It has an answer for each of so many tags.
  std::vector<Time> answers(size_t tags);

 private:
  enum class Type : uint64_t { cover, from, until, instant };
  struct Event {
    uint32_t process;
    uint32_t tag;
    Time time;
    Time value;  // the end of a cover, or the weight of an instant
    Type type;
  };
  struct Order {
    std::tuple<uint32_t, Time, Type> operator()(const Event& event) const {
      return {event.process, event.time, event.type};
    }
  };

  void add(const model::Process& process, Type type, Time time, Time value, size_t tag) {
    events_.add({static_cast<uint32_t>(process.index), static_cast<uint32_t>(tag), time, value, type});
  }

  ExternalSorter<Event, Order> events_{8 << 20};
};

}  // namespace clprof::analysis
