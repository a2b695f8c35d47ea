#pragma once

#include <tuple>

#include "model/events.hpp"

namespace clprof::analysis {

using model::Time;

// Joins a thread's samples into nested slices for a timeline: one for each stay in a function, and below them
// one for a state other than running. Each is shown as a call of kind `host_stack`.
class StackSlices {
 public:
  enum class Frames : uint8_t { all, own };

  StackSlices(Frames frames, size_t deepest) : frames_(frames), deepest_(deepest) {}

  // Returns the slices that the sample ends, the outer ones first. Their sites last as long as this object.
  const std::vector<model::HostCall>& add(const model::HostSample& sample, const model::Model& model);

 private:
  struct Open {
    std::vector<model::HostCall> slices;
    Time end = 0;
  };
  using Path = std::vector<const model::Site*>;

  const Path& path_of(const model::HostSample& sample, const model::Model& model);
  model::Site* site_below(const Path& path, const model::Process& process, std::string_view name,
                          const model::Frame* frame, const model::Model& model);
  void close(Open& open, size_t depth);

  Frames frames_;
  size_t deepest_;
  std::map<std::pair<size_t, model::ThreadState>, Path> paths_;
  std::map<std::tuple<const void*, const std::string*, const std::string*, uint32_t>, model::Site*> children_;
  std::set<std::string, std::less<>> names_{""};
  std::deque<model::Site> sites_;
  std::deque<model::Frame> definitions_;
  std::map<std::pair<size_t, uint32_t>, Open> threads_;
  std::vector<model::HostCall> ended_;
};

}  // namespace clprof::analysis
