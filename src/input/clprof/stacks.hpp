#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "input/clprof/torch_modules.hpp"
#include "input/derived_names.hpp"
#include "symbols/symbols.hpp"

namespace clprof::trace {

// Turns a log's tree of frames into the model's, with native addresses named.
class LogStacks {
 public:
  // Deeper stacks than the shim writes are cut, at the outer end.
  static constexpr uint32_t kMaxDepth = 4096;

  LogStacks(Model& model, DerivedNames& names) : model_(model), names_(names), torch_modules_(model) {}

  void define(const log::ModuleRecord& record);
  // `text` gives a string by its id.
  void define(const log::FrameRecord& record, const std::function<const std::string*(uint32_t)>& text);
  // Null for an id of zero, or one that was lost.
  const Frame* frame(uint32_t id) const;

  // About binaries that are gone or have changed.
  const std::vector<std::string>& notices() const { return notices_; }
  // Closes the binaries.
  void finish();

 private:
  struct Module {
    Binary binary;
    std::unique_ptr<Symbols> symbols;
    std::map<uint64_t, std::vector<Symbols::Place>> places;
  };
  const Frame* add(Frame frame);
  const Frame* add_native(const Frame* caller, const log::FrameRecord& record);

  Model& model_;
  DerivedNames& names_;
  TorchModules torch_modules_;
  std::unordered_map<const TorchModule*, const std::string*> titles_;
  std::unordered_map<uint32_t, Module> modules_;
  std::unordered_map<uint32_t, const Frame*> frames_;
  std::vector<std::string> notices_;
};

}  // namespace clprof::trace
