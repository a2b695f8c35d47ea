#include "report/timeline/labels.hpp"

#include <fmt/core.h>

#include <map>

#include "model/families.hpp"
#include "support/units.hpp"
#include "symbols/names.hpp"
#include "symbols/owners.hpp"

namespace clprof::report {
namespace {

using model::Site;

// The model holds each text once, so addresses tell texts apart.
auto wording_of(const Site& site) {
  const model::Frame* const frame = site.users_frame;
  return std::tuple(site.kind, site.blocking, site.name, site.call, site.operators, site.module,
                    site.backward != nullptr, site.is_recomputation, frame ? frame->file : nullptr,
                    frame ? frame->line : 0);
}

// Tells the user's functions from those of a library that has the program's loop, as a trainer does.
class UsersCode {
 public:
  // A program may be an installed package.
  explicit UsersCode(const model::Model& model) {
    for (const Site& site : model.sites) {
      const model::Frame* const frame = site.users_frame;
      if (log::is_command(site.kind) && frame && frame->kind == model::FrameKind::python)
        packages_.emplace(owners_of(site).package_of(*frame));
    }
  }

  const char* role_of(const model::Frame* frame, const Site& site) {
    if (!frame) return "library";
    if (frame->kind != model::FrameKind::python) return "program";
    symbols::Owners& owners = owners_of(site);
    const bool is_users =
        owners.of(*frame) == symbols::Owner::program || packages_.contains(owners.package_of(*frame));
    return is_users ? "program" : "library";
  }

  // The functions that made a call, from the outermost in, without those of frameworks.
  std::vector<const model::Frame*> callers_of(const Site& site) {
    std::vector<const model::Frame*> frames;
    for (const model::Frame* frame = site.stack; frame; frame = frame->caller) {
      if (frame->kind == model::FrameKind::python &&
          owners_of(site).of(*frame) != symbols::Owner::framework &&
          !symbols::is_pass_through(*frame, *site.process))
        frames.push_back(frame);
    }
    if (!site.process->is_python) frames = symbols::own_native_frames(site.stack);
    std::ranges::reverse(frames);
    return frames;
  }

 private:
  symbols::Owners& owners_of(const Site& site) {
    return owners_.try_emplace(site.process, *site.process).first->second;
  }

  std::map<const model::Process*, symbols::Owners> owners_;
  std::set<std::string, std::less<>> packages_;
};

// From the outermost in. A checkpoint's second pass has some modules twice on its stack.
std::vector<const model::TorchModule*> modules_around(const Site& site) {
  std::vector<const model::TorchModule*> modules;
  for (const model::Frame* frame = site.module ? site.stack : nullptr; frame; frame = frame->caller) {
    const model::TorchModule* const module = frame->module;
    if (!module) continue;
    if (modules.empty()
            ? module == site.module
            : module->model != modules.back()->model || module->path->size() < modules.back()->path->size())
      modules.push_back(module);
  }
  std::ranges::reverse(modules);
  return modules;
}

const char* role_of(const Site& site, UsersCode& users_code) {
  if (site.kind == model::Kind::host_stack) return users_code.role_of(site.users_frame, site);
  if (site.is_recomputation) return "recomputation";
  return site.backward ? "backward" : "";
}

// Samples are too coarse for a view of one step, so there the page shows the stacks of the calls. But that of
// a backward pass is its forward pass's, and that of a graph's command may be its capture's.
bool shows_callers(const Site& site) {
  return site.process->sample_period != 0 && !site.process->is_traced && !site.backward && !site.launch_stack;
}

// In the order in which page/timeline/labels.js reads them.
std::vector<std::string> words_of(const Site& site, size_t caller, UsersCode& users_code,
                                  SourceLines& sources) {
  std::vector<std::string> words{
      std::string(model::to_string(site.kind)),
      text(site.brief_name()),
      short_name(*site.call),
      sources.mention(site),
      site.blocking ? "blocking" : "",
      role_of(site, users_code),
      std::string(log::is_command(site.kind) ? to_string(model::family_of(site)) : ""),
      site.operators ? text(*site.operators) : "",
      std::to_string(caller)};
  for (const model::TorchModule* module : modules_around(site)) words.push_back(text(module->name()));
  return words;
}

// A model's layers repeat a few kernels, operators and lines, so each text is on the page once.
class LabelList {
 public:
  int64_t add(const std::vector<std::string>& words) { return append(labels_, words) - 1; }
  // Adds a function to the tree of callers, unless that has it. They are numbered from 1, and 0 is the root.
  size_t add_caller(size_t parent, const model::Frame& frame, const char* role) {
    const auto [entry, is_new] = caller_numbers_.try_emplace({parent, frame.function, frame.file});
    if (is_new)
      entry->second = append(callers_, {std::to_string(parent), text(symbols::plain_name(frame)), role});
    return entry->second;
  }
  size_t bytes() const { return bytes_; }
  Json take() {
    return {{"texts", std::move(texts_)}, {"labels", std::move(labels_)}, {"callers", std::move(callers_)}};
  }

 private:
  // Returns the list's new length.
  int64_t append(Json& list, const std::vector<std::string>& words) {
    Json& item = list.emplace_back(Json::array());
    for (const std::string& word : words) {
      const auto [place, is_new] = places_.try_emplace(word, texts_.size());
      if (is_new) bytes_ += serialized(texts_.emplace_back(word)).size() + 1;
      item.push_back(place->second);
    }
    bytes_ += serialized(item).size() + 1;
    return static_cast<int64_t>(list.size());
  }

  Json texts_ = Json::array();
  Json labels_ = Json::array();
  Json callers_ = Json::array();
  std::unordered_map<std::string, size_t> places_;
  std::map<std::tuple<size_t, const std::string*, const std::string*>, size_t> caller_numbers_;
  size_t bytes_ = 0;
};

}  // namespace

Json Labels::choose(const model::Model& model, size_t bytes, SourceLines& sources, Omissions& omissions) {
  std::vector<std::pair<const Site*, Entry*>> heaviest_first;
  heaviest_first.reserve(sites_.size());
  for (auto& [site, entry] : sites_) heaviest_first.emplace_back(site, &entry);
  std::ranges::sort(heaviest_first, {},
                    [](const auto& each) { return std::pair(-each.second->weight, each.first->index); });

  LabelList labels;
  UsersCode users_code(model);
  std::map<std::pair<decltype(wording_of(Site())), size_t>, int64_t> known;
  std::map<std::string, int64_t> by_kind;
  size_t unnamed = 0;
  for (const auto& [site, entry] : heaviest_first) {
    size_t caller = 0;
    // Names come before stacks, which get only half of the room.
    if (shows_callers(*site) && labels.bytes() < bytes / 2) {
      for (const model::Frame* frame : users_code.callers_of(*site))
        caller = labels.add_caller(caller, *frame, users_code.role_of(frame, *site));
    }
    const std::pair wording(wording_of(*site), caller);
    if (const auto same = known.find(wording); same != known.end()) {
      entry->label = same->second;
    } else if (labels.bytes() < bytes) {
      entry->label = known[wording] = labels.add(words_of(*site, caller, users_code, sources));
    } else {
      const auto [label, is_new] = by_kind.try_emplace(std::string(model::to_string(site->kind)));
      if (is_new) label->second = labels.add({label->first, "(name left out)"});
      entry->label = label->second;
      ++unnamed;
    }
  }
  if (unnamed != 0) {
    omissions.push_back(
        fmt::format("The timeline leaves out the names and lines of the {} with the least time.",
                    counted(unnamed, "call site")));
  }
  return labels.take();
}

}  // namespace clprof::report
