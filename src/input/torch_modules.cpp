#include "input/torch_modules.hpp"

namespace clprof::input {

const TorchModule* TorchModules::find(const std::string* model_name, const std::string* path,
                                      const std::string* class_name) {
  const TorchModule*& module = modules_[{model_name, path, class_name}];
  if (module) return module;
  TorchModel*& owner = models_[model_name];
  if (!owner) owner = &model_.torch_models.emplace_back(TorchModel{model_name});
  TorchModel* const first = path->empty() ? owner : first_with_path_.try_emplace(path, owner).first->second;
  if (first != owner) first->shares_a_path = owner->shares_a_path = true;
  return module = &model_.torch_modules.emplace_back(TorchModule{owner, path, class_name});
}

}  // namespace clprof::input
