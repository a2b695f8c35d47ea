// The modules of a process's PyTorch models.
#pragma once

#include <map>

#include "input/uses_model.hpp"

namespace clprof::input {

class TorchModules {
 public:
  explicit TorchModules(Model& model) : model_(model) {}

  // The texts are the model's own.
  const TorchModule* find(const std::string* model_name, const std::string* path,
                          const std::string* class_name);

 private:
  Model& model_;
  std::map<const std::string*, TorchModel*> models_;
  std::map<const std::string*, TorchModel*> first_with_path_;
  std::map<std::array<const std::string*, 3>, const TorchModule*> modules_;
};

}  // namespace clprof::input
