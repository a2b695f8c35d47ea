#include "model/layers.hpp"

#include <algorithm>

namespace clprof::model {
namespace {

// A model, or one part of a module's path. The ranks' copies of a model share these.
struct Level {
  std::string_view class_name;  // empty for a container that is never called
  std::map<std::string_view, size_t> children;
  std::string folded;
};

bool is_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

// torch.profiler has no paths. It numbers the modules of each class, as in "Linear_21".
bool is_numbered_by_class(std::string_view name, std::string_view class_name) {
  return name.starts_with(std::string(class_name) + '_') && is_number(name.substr(class_name.size() + 1));
}

// Repeats are numbered siblings of one class. Those with no modules inside, such as the Linears of an
// attention, have different jobs, unless their container holds nothing else. Where all modules are numbered,
// two of a class are more often a pair, such as self-attention and cross-attention.
void fold_children(const Level& parent, std::vector<Level>& levels) {
  constexpr size_t kFewestByClass = 3;
  std::map<std::string_view, std::vector<std::pair<std::string_view, Level*>>> numbered;
  for (const auto& [name, index] : parent.children) {
    Level& child = levels[index];
    child.folded = name;
    if (is_number(name) || is_numbered_by_class(name, child.class_name))
      numbered[child.class_name].emplace_back(name, &child);
  }
  for (auto& [class_name, alike] : numbered) {
    std::ranges::stable_sort(alike, {}, [](const auto& each) { return each.first.size(); });
    const bool are_blocks =
        std::ranges::any_of(alike, [](auto& each) { return !each.second->children.empty(); });
    size_t place = 0;
    for (const auto& [name, level] : alike) {
      if (is_number(name)) {
        if (alike.size() > 1 && (are_blocks || alike.size() == parent.children.size())) level->folded = "*";
      } else {
        level->folded = class_name;
        if (alike.size() > 1)
          level->folded +=
              are_blocks && alike.size() >= kFewestByClass ? "_*" : "#" + std::to_string(++place);
      }
    }
  }
}

}  // namespace

void name_layers(Model& model) {
  std::vector<Level> levels(1);
  const auto path_of = [&](const TorchModule& module) {
    std::vector<size_t> path;
    for (const std::string_view name : module.levels()) {
      const auto [child, is_new] =
          levels[path.empty() ? 0 : path.back()].children.try_emplace(name, levels.size());
      path.push_back(child->second);
      if (is_new) levels.emplace_back();
    }
    return path;
  };
  for (const TorchModule& module : model.torch_modules) {
    const size_t last = path_of(module).back();
    levels[last].class_name = *module.class_name;
  }
  for (const Level& level : levels) fold_children(level, levels);
  for (TorchModule& module : model.torch_modules) {
    const std::vector<size_t> path = path_of(module);
    // Without their numbers, the paths of torch.profiler's models are no longer unlike each other.
    const bool names_model = path.size() == 1 || module.model->shares_a_path ||
                             (levels[0].children.size() > 1 && levels[path[0]].folded != *module.model->name);
    std::string name;
    for (size_t at = names_model ? 0 : 1; at < path.size(); ++at)
      name += (name.empty() ? "" : ".") + levels[path[at]].folded;
    module.layer = model.intern(std::move(name));
  }
}

}  // namespace clprof::model
