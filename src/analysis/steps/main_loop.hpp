// Which loop of the nest its author would call the step.
#pragma once

#include "analysis/loops/nest.hpp"

namespace clprof::analysis {

struct MainLoop {
  const Loop* loop = nullptr;
  // The range of an optimizer's step, if the steps end with that and not with the passes of the loop around
  // it.
  const Context* optimizer = nullptr;
  const char* doubt = "no loop holds most of the launches";  // why there is neither
};

MainLoop choose_main_loop(const std::vector<Loop>& outermost, const Profile& profile);

}  // namespace clprof::analysis
