#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "input/derived_names.hpp"
#include "input/torch_modules.hpp"
#include "support/id_table.hpp"
#include "symbols/symbols.hpp"

namespace clprof::input {

inline symbols::Binary binary_of(const log::ModuleRecord& record) {
  return {std::string(record.path), std::string(record.build_id), record.file_size, record.modified,
          record.seen_at};
}

// Turns a log's tree of frames into the model's, with native addresses named.
class LogStacks {
 public:
  // Deeper stacks than the shim writes are cut, at the outer end.
  static constexpr uint32_t kMaxDepth = 4096;

  // Gives a string by its id.
  using Texts = std::function<const std::string*(uint32_t)>;

  LogStacks(Model& model, DerivedNames& names) : model_(model), names_(names), torch_modules_(model) {}

  void define(const log::ModuleRecord& record);
  // Before the frames at that address.
  void define(const log::NamedAddressRecord& record);
  void define(const log::FrameRecord& record, const Texts& text);
  // The frames of a notebook's cell, so far and from now on, get this file name. Returns the one that they
  // had.
  const std::string* rename_cell(const std::string* path, const std::string* name);
  // A log defines a frame again, under a new id, once the shim has forgotten it.
  struct Known {
    uint32_t first_id = 0;
    const Frame* frame = nullptr;
  };
  // Empty for an id of zero, or one that was lost.
  Known find(uint32_t id);

  // Only a call's stack earns a notice: a sample may fall in any library, such as a kernel compiled for the
  // run.
  void note_call(const Frame* stack);
  // About binaries that are gone or have changed.
  const std::vector<std::string>& notices() const { return notices_; }
  // Closes the binaries. Frames can still be found, for samples.
  void finish();

 private:
  struct Module {
    symbols::Binary binary;
    std::unique_ptr<symbols::Symbols> symbols;
    std::map<uint64_t, std::vector<symbols::Symbols::Place>> places;
  };
  struct Cell {
    const std::string* name;
    std::vector<Frame*> frames;
  };
  Frame* add(Frame frame);
  const Frame* add_named(const Frame* caller, const log::FrameRecord& record, const Texts& text);
  const Frame* add_native(const Frame* caller, const log::FrameRecord& record);

  Model& model_;
  DerivedNames& names_;
  TorchModules torch_modules_;
  std::unordered_map<const TorchModule*, const std::string*> titles_;
  std::unordered_map<uint32_t, Module> modules_;
  std::unordered_map<const std::string*, Cell> cells_;  // by path
  std::unordered_map<std::string, Known> by_fields_;
  IdTable<const Known> by_id_;
  std::map<const std::string*, std::string> problems_;  // that have no notice yet, by path
  std::vector<std::string> notices_;
};

}  // namespace clprof::input
