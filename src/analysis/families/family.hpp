// The families of work, in the analyses' namespace. Their table is in the model, because the readers of
// inputs ask it which kernels communicate.
#pragma once

#include "model/families.hpp"

namespace clprof::analysis {

using model::Family;
using model::family_of;
using model::kFamilies;
using model::TensorUse;
using model::TensorVerdict;
using model::to_string;

}  // namespace clprof::analysis
