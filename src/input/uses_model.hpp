// Every input exists to fill the model, so it uses the model's names as its own.
#pragma once

#include "model/events.hpp"

namespace clprof::input {

using namespace model;

}  // namespace clprof::input
