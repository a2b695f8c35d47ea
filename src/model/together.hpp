#pragma once

#include <tuple>

#include "model/model.hpp"

namespace clprof::trace {

// Several visitors as one. Their classes are final, so each is called directly, and only if it listens.
template <class... Visitors>
class Together final : public Visitor {
 public:
  explicit Together(Visitors&... visitors) : visitors_(visitors...) {}

  void command(const Command& command) override {
    std::apply([&](auto&... each) { (each.command(command), ...); }, visitors_);
  }
  void host_call(const HostCall& call) override {
    std::apply([&](auto&... each) { (each.host_call(call), ...); }, visitors_);
  }
  void none_starts_before(Time time) override {
    std::apply([&](auto&... each) { (each.none_starts_before(time), ...); }, visitors_);
  }

 private:
  std::tuple<Visitors&...> visitors_;
};

}  // namespace clprof::trace
