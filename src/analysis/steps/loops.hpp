// What the program's source says of the loops around a call.
#pragma once

#include "model/model.hpp"

namespace clprof::analysis {

// How many loops of the user's own code a call is in. Zero if the log does not say.
uint32_t loops_around(const model::Site& site);
// Whether the source shows that only some turns of the nearest such loop make the call.
bool is_occasional(const model::Site& site);
// Whether one statement, or one loop, has made both calls.
bool share_a_loop(const model::Site& one, const model::Site& other);
// Outermost first.
std::vector<const model::Frame*> frames_of(const model::Site& site);

}  // namespace clprof::analysis
