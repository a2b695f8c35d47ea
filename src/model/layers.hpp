// Folds the repeats of PyTorch models, so that the same part of every block has one name.
#pragma once

#include "model/model.hpp"

namespace clprof::model {

// Sets `TorchModule::layer`. Call it once all modules are known.
void name_layers(Model& model);

}  // namespace clprof::model
