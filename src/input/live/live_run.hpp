#pragma once

#include "input/live/live_log.hpp"
#include "model/filter.hpp"

namespace clprof::input {

// The logs of a running job, on one time axis. More may join while it runs.
class LiveRun {
 public:
  enum class State : uint8_t {
    running,
    silent,  // its log has not changed for a while: it is stopped, or was killed on another host
    gone,    // it was killed, or its log can no longer be read
    ended
  };
  static std::string_view to_string(State state);

  struct Member {
    Member(Model& model, const std::string& path) : log(model, path) {}
    bool is_over() const { return state == State::ended || state == State::gone; }

    LiveLog log;
    State state = State::running;
  };

  LiveRun(Filter filter, std::vector<std::string> skipped_packages);

  // Does nothing if the log is followed already. Throws Error if it cannot be read.
  void follow(const std::string& path);
  // Looks for new data, and moves `now` up to it. Returns what went wrong with any log.
  std::vector<std::string> refresh();
  // These stream all that the filter keeps.
  void read(Visitor& visitor);
  void visit_open(Visitor& visitor);

  // When some process was last known to be alive.
  Time now() const { return now_; }
  bool is_over() const;
  // It rises when `refresh` has had to begin again, as a log was overwritten faster than it was read. All
  // that was shown before, and the model, are then void.
  uint64_t beginnings() const { return beginnings_; }
  const Model& model() const { return model_; }
  bool has_logs() const { return !members_.empty(); }
  // Those of the ranks that the filter keeps.
  std::vector<Member*> members() const;

 private:
  std::vector<std::string> refresh_members();
  bool was_overtaken() const;
  void begin_again(std::vector<std::string>& problems);

  uint64_t beginnings_ = 0;
  Model model_;
  size_t named_sites_ = 0;
  Filter filter_;
  std::vector<std::unique_ptr<Member>> members_;
  std::unordered_set<std::string> files_;
  uint64_t origin_ = 0;  // wall time
  Time now_ = 0;
};

}  // namespace clprof::input
