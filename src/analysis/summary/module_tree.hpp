// Device time by PyTorch module, with each module's inner ones added in.
#pragma once

#include "analysis/summary/groups.hpp"

namespace clprof::analysis {

struct ModuleNode {
  size_t parent = 0;       // the first node stands for the whole run
  std::string name;        // the last part of its path, or a model's name
  std::string class_name;  // empty for a container that is never called
  uint64_t calls = 0;
  Time total = 0;
  Time backward = 0;
  Time own = 0;
  const model::Site* main_site = nullptr;  // of its own commands
};

// From the summary by module. Parents come before their children, and longer nodes before shorter ones.
std::vector<ModuleNode> module_tree(const model::Model& model, std::span<const SummaryRow> rows);

}  // namespace clprof::analysis
