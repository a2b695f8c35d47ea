#include "torch/module_names.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "core/basics/digest_map.hpp"
#include "core/basics/keep_errno.hpp"
#include "core/basics/per_process.hpp"
#include "core/basics/per_thread.hpp"
#include "core/session.hpp"
#include "core/thread/own_time.hpp"
#include "core/thread/site.hpp"
#include "log/descriptor.hpp"
#include "python/cells.hpp"
#include "torch/interception.hpp"

namespace clprof::shim::torch {
namespace {

constexpr size_t kMostDepth = 64, kMostInModel = 1 << 20, kMostRecent = 1 << 14, kMostFrames = 1024;
// A module that is made for one call is never found, so the search for it is given up.
constexpr int kMostVainSearches = 16;

// Text is interned. The model itself has an empty path, and a module with no name yet has none.
struct Name {
  const char *model = nullptr, *path = nullptr, *class_name = nullptr;

  bool operator==(const Name&) const = default;
};

struct Child {
  std::string key;
  Object module;
};

struct Known {
  std::unordered_map<Object, std::vector<Name>> names;  // one for each model that holds the module
  std::map<const char*, Object> models;
  std::map<std::pair<const char*, const char*>, int> vain_searches;  // by the caller's path, and class
};
CLPROF_PER_PROCESS Lazy<Guarded<Known>> known;
// Spares most objects that die the lock.
constinit std::array<std::atomic<bool>, 1 << 18> may_be_known{};
// Raised when a name may have changed.
constinit std::atomic<uint64_t> version = 0;

std::atomic<bool>& mark_of(Object module) { return may_be_known[module / 16 % may_be_known.size()]; }

void on_death(Object object) {
  auto* const state = mark_of(object).load(std::memory_order_relaxed) ? known.existing() : nullptr;
  if (!state) return;
  const std::lock_guard lock(state->mutex);
  const auto entry = state->value.names.extract(object);
  if (!entry) return;
  ++version;
  auto& models = state->value.models;
  for (const Name& name : entry.mapped()) {
    if (const auto model = models.find(name.model); model != models.end() && model->second == object)
      models.erase(model);
  }
}

// Works out the names of one stack's modules, under the lock. With no GIL, it has only what was read before.
class Namer {
 public:
  Namer(const Python& python, Known& all) : python_(python), all_(all) {
    if (python.holds_gil()) objects_.emplace();
  }

  // False if the names might be others with the GIL.
  bool is_sure() const { return is_sure_; }

  // Call for the outermost module first.
  Name next(Object module) {
    std::optional<Name> name = kept_name(module, true);
    if (!name && !objects_ && !is_loose_in_named_caller(module)) {
      is_sure_ = false;
      if (name = kept_name(module, false); !name) return {};
    }
    if (!name && objects_ && !path_in_loose_caller(module)) name = find(module);
    const bool is_loose = !name;
    if (is_loose) name = loose_name(module);
    callers_.push_back({module, *name, is_loose});
    return *name;
  }

 private:
  struct Caller {
    Object module;
    Name name;
    bool is_loose;
  };

  const char* class_of(Object module) const {
    return intern(PythonObjects::name_of_type(PythonObjects::type_of(module)));
  }

  std::vector<Child> children_of(Object module) const {
    std::vector<Child> children;
    for (const auto& [key, value] : objects_->items(objects_->attribute(module, "_modules"))) {
      if (objects_->has_base_named(PythonObjects::type_of(value), "Module"))
        children.push_back({objects_->text(key), value});
    }
    return children;
  }

  // What torch.compile, DistributedDataParallel and their like put around a module is not part of its path.
  Object wrapped_by(Object module, const std::vector<Child>& children) const {
    for (const auto& [key, child] : children) {
      if (key == "_orig_mod" || key == "_checkpoint_wrapped_module" || key == "_fsdp_wrapped_module" ||
          (key == "module" && std::string_view(class_of(module)).ends_with("DataParallel")))
        return child;
    }
    return 0;
  }

  Object unwrapped(Object module) const {
    for (size_t depth = 0; depth < kMostDepth; ++depth) {
      const Object inner = wrapped_by(module, children_of(module));
      if (!inner) break;
      module = inner;
    }
    return module;
  }

  // Calls `visit(module, path, the module that it stands for)`. One that is held twice has its first path.
  void walk(Object module, const std::string& path, size_t depth_left, std::set<Object>& seen,
            auto&& visit) const {
    if (seen.size() >= kMostInModel || !seen.insert(module).second) return;
    const std::vector<Child> children = children_of(module);
    const Object inner = wrapped_by(module, children);
    visit(module, path, inner ? unwrapped(inner) : module);
    if (depth_left == 0) return;
    if (inner) return walk(inner, path, depth_left - 1, seen, visit);
    for (const auto& [key, child] : children)
      walk(child, path.empty() ? key : std::string(path).append(".").append(key), depth_left - 1, seen,
           visit);
  }

  void keep_tree(Object top, const char* model, const std::string& path) {
    std::set<Object> seen;
    walk(top, path, kMostDepth, seen, [&](Object module, const std::string& its_path, Object meant) {
      const Name name{model, intern(its_path), class_of(meant)};
      std::vector<Name>& names = all_.names[module];
      mark_of(module) = true;
      const auto old = std::ranges::find(names, model, &Name::model);
      if (old != names.end() && *old == name) return;
      if (!names.empty()) ++version;
      old != names.end() ? void(*old = name) : names.push_back(name);
    });
  }

  // A model is named after its class, with a number if another of that name is alive.
  void keep_model(Object top) {
    const Object model = unwrapped(top);
    auto entry = std::ranges::find(all_.models, model, [](const auto& each) { return each.second; });
    const std::string class_name = class_of(model);
    for (size_t number = 1; entry == all_.models.end(); ++number) {
      const auto [added, is_new] = all_.models.try_emplace(
          intern(number == 1 ? class_name : class_name + "#" + std::to_string(number)), model);
      if (is_new) entry = added;
    }
    keep_tree(top, entry->first, "");
  }

  // With no caller, the name in a larger model is better than that of a model of its own.
  std::optional<Name> kept_name(Object module, bool must_be_in_callers_model) const {
    const auto entry = all_.names.find(module);
    if (entry == all_.names.end() || entry->second.empty()) return std::nullopt;
    const std::vector<Name>& names = entry->second;
    if (!callers_.empty()) {
      const auto same = std::ranges::find(names, callers_.back().name.model, &Name::model);
      if (same != names.end()) return *same;
      if (must_be_in_callers_model) return std::nullopt;
    }
    const auto inside = std::ranges::find_if(names, [](const Name& name) { return *name.path != '\0'; });
    return inside != names.end() ? *inside : names.front();
  }

  // For a part that is called by itself, as in model.encoder(x), the model is in one of the thread's
  // variables.
  Object largest_holder(Object wanted) const {
    std::map<Object, bool> is_module_class;
    std::set<Object> tried;
    std::pair<size_t, Object> largest{};
    for (const Object value : python_.variables(*objects_)) {
      const auto [verdict, is_new] = is_module_class.try_emplace(PythonObjects::type_of(value));
      if (is_new) verdict->second = objects_->has_base_named(verdict->first, "Module");
      if (!verdict->second || value == wanted || tried.contains(value)) continue;
      std::set<Object> held;
      walk(value, "", kMostDepth, held, [](Object, const std::string&, Object) {});
      if (held.contains(wanted)) largest = std::max(largest, {held.size(), value});
      tried.merge(held);
    }
    return largest.second;
  }

  // The model may have changed since it was read.
  bool search(Object module) {
    for (size_t at = callers_.size(); at-- > 0;) {
      if (!callers_[at].is_loose)
        keep_tree(callers_[at].module, callers_[at].name.model, callers_[at].name.path);
      if (kept_name(module, true)) return true;
    }
    if (const Object holder = all_.names.contains(module) ? 0 : largest_holder(module)) keep_model(holder);
    return callers_.empty() && kept_name(module, false);
  }

  bool is_known_as_loose(Object module) const {
    const auto entry = all_.names.find(module);
    return entry != all_.names.end() && entry->second.empty();
  }

  bool is_loose_in_named_caller(Object module) const {
    return is_sure_ && !callers_.empty() && !callers_.back().is_loose && is_known_as_loose(module);
  }

  // One that no model holds is a model itself, unless another has called it.
  std::optional<Name> find(Object module) {
    const OwnTime own_time("clprof: naming a PyTorch model");
    const Name caller = callers_.empty() ? Name() : callers_.back().name;
    int& vain_searches = all_.vain_searches[{caller.path, class_of(module)}];
    if (!is_known_as_loose(module) && vain_searches < kMostVainSearches && !search(module)) ++vain_searches;
    if (!kept_name(module, false) && callers_.empty()) keep_model(module);
    return kept_name(module, false);
  }

  const char* path_in_loose_caller(Object module) const {
    const char* path = nullptr;
    if (std::set<Object> seen; !callers_.empty() && callers_.back().is_loose) {
      walk(callers_.back().module, callers_.back().name.path, kMostDepth, seen,
           [&](Object each, const std::string& its_path, Object) {
             if (each == module) path = intern(its_path);
           });
    }
    return path;
  }

  // It stands under its caller by its class. The name is not kept, since every layer may call the same one.
  Name loose_name(Object module) {
    all_.names.try_emplace(module);
    mark_of(module) = true;
    const char* const class_name = class_of(module);
    const Name caller = callers_.empty() ? Name{class_name, ""} : callers_.back().name;
    const char* path = path_in_loose_caller(module);
    if (!path) path = intern(std::string(caller.path) + (*caller.path ? ".(" : "(") + class_name + ")");
    return {caller.model, path, class_name};
  }

  const Python& python_;
  std::optional<PythonObjects> objects_;
  Known& all_;
  bool is_sure_ = true;
  std::vector<Caller> callers_;
};

// One thread's names for the modules that it has been in, by the digest of their addresses.
struct Recent {
  uint64_t version = 0;
  DigestMap<uint64_t> digests;  // of the names
  std::unordered_map<uint64_t, std::vector<Name>> names;

  static Recent& get() {
    Recent& recent = PerThread<Recent>::get();
    const uint64_t current = torch::version.load(std::memory_order_relaxed);
    if (recent.version != current || recent.digests.size() > kMostRecent) recent = {current};
    return recent;
  }
};

using ModuleCalls = std::vector<Object>;  // innermost first

uint64_t digest_of(const ModuleCalls& calls) {
  uint64_t digest = 0;
  std::ranges::for_each(calls, AddToDigest{digest});
  return digest;
}

uint64_t digest_of(const std::vector<Name>& names) {
  uint64_t digest = 0;
  for (const auto& [model, path, class_name] : names) {
    for (const char* text : {model, path, class_name})
      digest = mix(digest, reinterpret_cast<uintptr_t>(text));
  }
  return digest;
}

// While the thread has the GIL, for the launches that it will make without.
void name_current_modules(const Python& python) {
  uint64_t modules = 0;
  python.digest(0, {kMostFrames}, AddToDigest{modules});
  if (modules == 0) {
    python.frames({kMostFrames});  // which finds the code that a module's call is known by
    python.digest(0, {kMostFrames}, AddToDigest{modules});
  }
  digest_of_names(python, {kMostFrames}, modules);
}

// For a module whose call did not go the usual way, as after its compile().
void ask_to_name_current_modules() {
  CLPROF_PER_PROCESS static std::atomic<bool> has_asked = false;
  const auto with_gil = [](void*) {
    const KeepErrno keep_errno;
    has_asked = false;
    guarded([] { name_current_modules(*Python::existing()); });
    return 0;
  };
  if (!has_asked.exchange(true) && !call_with_gil(with_gil)) has_asked = false;
}

// Outermost first.
std::vector<Name> names_of(const Python& python, const ModuleCalls& calls) {
  const auto& recent_names = Recent::get().names;
  if (const auto found = recent_names.find(digest_of(calls)); found != recent_names.end())
    return found->second;
  const log::QuietScope quiet;
  auto& [mutex, all] = known.get();
  std::unique_lock lock(mutex);
  Namer namer(python, all);
  std::vector<Name> names;
  for (size_t at = calls.size(); at-- > 0;) names.push_back(namer.next(calls[at]));
  if (namer.is_sure()) {
    Recent& recent = Recent::get();  // naming may have raised the version
    recent.digests.set(digest_of(calls), digest_of(names));
    return recent.names[digest_of(calls)] = std::move(names);
  }
  lock.unlock();
  ask_to_name_current_modules();
  return names;
}

// Each call of a module begins by asking whether the JIT is tracing.
using ModuleStarts = Interception<[](auto&& is_tracing) {
  if (const Python& python = *Python::existing(); python.is_in_function("_call_impl")) {
    const KeepErrno keep_errno;
    guarded([&] { name_current_modules(python); });
  }
  return is_tracing();
}>;

}  // namespace

void follow_modules(const Python& python) {
  python.watch_module_calls(on_death);
  ModuleStarts::begin("libtorch_python", "_ZN5torch3jit6tracer15getTracingStateEv");
}

uint64_t digest_of_names(const Python& python, Python::Span span, uint64_t addresses) {
  if (const uint64_t* const found = Recent::get().digests.find(addresses)) return *found;
  ModuleCalls calls;
  python.digest(0, span, [&](Object module) { calls.push_back(module); });
  return digest_of(names_of(python, calls));
}

void name_modules(const Python& python, std::vector<Frame>& frames) {
  const auto is_module = [](const Frame& frame) { return frame.kind == log::FrameKind::torch_module; };
  std::vector<Object> calls;
  for (const Frame& frame : frames) {
    if (is_module(frame)) calls.push_back(frame.address);
  }
  if (calls.empty()) return;
  std::vector<Name> names = names_of(python, calls);
  for (Frame& frame : frames) {
    if (!is_module(frame)) continue;
    const Name name = names.back();
    names.pop_back();
    const bool is_wrapped = !names.empty() && names.back() == name;
    frame = {.kind = frame.kind,
             .function = is_wrapped ? nullptr : name.path,
             .model = name.model,
             .class_name = name.class_name,
             .entry = frame.entry};
  }
  std::erase_if(frames, [&](const Frame& frame) { return is_module(frame) && !frame.function; });
}

}  // namespace clprof::shim::torch
