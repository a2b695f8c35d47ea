// Finds the same statement in two versions of a program.
#pragma once

#include "analysis/compare/measure.hpp"

namespace clprof::analysis {

// Gives the rows of `rows` the names that the same statements have in `latest`. Returns the former name of
// each that changed, by its new one.
std::map<std::string, std::string> follow_edits(Measures& rows, const Measures& latest);

}  // namespace clprof::analysis
