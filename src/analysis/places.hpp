#pragma once

#include <map>

#include "model/model.hpp"
#include "model/per_index.hpp"

namespace clprof::analysis {

// Where in the program something was called. Sites on one source line share a place, as do those that have no
// line and the same outermost operator, or failing that the same name.
struct Place {
  size_t index = 0;
  std::string source;  // "file:line", or empty
  std::string label;   // for sentences: the line in short, or else the operator or the name
  const model::Frame* frame = nullptr;
  const model::Process* process = nullptr;
  bool is_operator = false;

  // " at solver.py:12", " in aten::mm", or empty.
  std::string at() const { return !source.empty() ? " at " + label : is_operator ? " in " + label : ""; }
};

inline std::string source_of(const Place* place) { return place ? place->source : ""; }

class Places {
 public:
  const Place* of(const model::Site* site) {
    return site ? of_site_.get(*site, [&] { return &find(*site); }) : nullptr;
  }
  // The place that it would have, had nothing been skipped.
  const Place* unskipped(const model::Site& site) {
    return unskipped_.get(site, [&] {
      model::Site plain = site;
      plain.users_frame = site.unskipped_frame;
      return &find(plain);
    });
  }
  // Null if the frame has no line.
  const Place* of(const model::Frame* frame, const model::Process& process);
  // Whether a frame's line is on the stack of some site that has been given a place.
  bool leads_to_call(const model::Frame& frame) const {
    return calling_lines_.contains({frame.file, frame.line});
  }

 private:
  const Place& find(const model::Site& site);

  std::map<std::string, Place> all_;
  model::PerIndex<const Place*> of_site_, unskipped_;
  std::unordered_set<const model::Frame*> calling_frames_;
  std::set<std::pair<const std::string*, uint32_t>> calling_lines_;
};

// A kernel's name, or that of another call's function, short enough for a sentence.
std::string short_name(const model::Site& site);

// A wait that the user's line did not ask for.
struct HiddenWait {
  std::string library;
  std::string entry;    // the function that the line called
  std::string waiting;  // the one that waited, with its line if that is known
};
std::optional<HiddenWait> hidden_wait(const model::Site& site);

}  // namespace clprof::analysis
