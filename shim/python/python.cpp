#include "python/python.hpp"

#include <memory>
#include <set>
#include <string>

#include "core/diagnostics.hpp"
#include "core/linking/libraries.hpp"
#include "core/processor/processor.hpp"
#include "core/thread/site.hpp"
#include "python/names.hpp"
#include "python/version.hpp"

namespace clprof::shim {
namespace {

// A freed code object's address is soon reused, often with the same addresses for its strings, so nothing
// cheap tells the new from the old. Instead its type's destructor tells us when one that we have read goes.
using Destructor = void (*)(void*);
constinit std::atomic<Destructor> destroy_code = nullptr;
constinit std::array<std::atomic<bool>, 1 << 16> codes_read{};

std::atomic<bool>& was_read(const void* code) {
  return codes_read[mix(0, reinterpret_cast<uintptr_t>(code)) % codes_read.size()];
}

std::atomic<uint32_t>& deaths_near(uintptr_t code) {
  static constinit std::array<std::atomic<uint32_t>, 1 << 12> deaths{};
  return deaths[mix(0, code) % deaths.size()];
}

// The mark stays, since another code object may share it.
void on_code_destroyed(void* code) {
  if (was_read(code).load(std::memory_order_relaxed)) ++address_epoch;
  ++deaths_near(reinterpret_cast<uintptr_t>(code));
  processor::load_after_patch(destroy_code)(code);
}

// Every instance of a Python class is freed by the destructor of `object`.
constinit std::atomic<Destructor> destroy_object = nullptr;
constinit std::atomic<void (*)(Object)> death_watcher = nullptr;

void on_object_destroyed(void* object) {
  processor::load_after_patch(death_watcher)(reinterpret_cast<Object>(object));
  destroy_object.load(std::memory_order_relaxed)(object);
}

void wrap_destructor(char* type, std::atomic<Destructor>& original, Destructor wrapper) {
  const std::atomic_ref slot(*reinterpret_cast<Destructor*>(type + kTypeDealloc));
  if (Destructor none = nullptr; original.compare_exchange_strong(none, slot.load())) slot = wrapper;
}

bool is_in_module_class(const Frame& frame, std::string_view function) {
  const std::string_view name = frame.function;
  return name.substr(name.rfind('.') + 1) == function &&
         std::string_view(frame.file).ends_with("torch/nn/modules/module.py");
}

constinit std::atomic<const Python*> found = nullptr;

}  // namespace

uint32_t Python::deaths_of_code_at(uintptr_t address) { return deaths_near(address); }

void* Python::symbol(const char* name) const {
  void* const global = find_global(name);
  return global ? global : find_near(address(), name);
}

const Python* Python::existing() { return found; }

const Python* Python::find() {
  static constinit std::atomic<bool> has_looked = false;
  if (has_looked.load(std::memory_order_acquire)) return found.load(std::memory_order_relaxed);
  const Python *const fresh = load(), *none = nullptr;
  if (!found.compare_exchange_strong(none, fresh)) delete fresh;
  has_looked = true;
  return found;
}

const Python* Python::load() {
  const void* const in_python = find_in_python("Py_IsInitialized");
  const auto symbol = [&](const char* name) {
    void* const global = find_global(name);
    return global ? global : find_near(in_python, name);
  };
  std::unique_ptr<Python> python;
  if (in_python) {
    const PythonVersion version = python_version(symbol);
    if (version.layout) {
      python.reset(new Python(*version.layout));
      python->is_running_ = reinterpret_cast<decltype(is_running_)>(symbol("Py_IsInitialized"));
      python->thread_state_ =
          reinterpret_cast<decltype(thread_state_)>(symbol("PyGILState_GetThisThreadState"));
      python->running_state_ = reinterpret_cast<decltype(running_state_)>(
          symbol("PyThreadState_GetUnchecked") ?: symbol("_PyThreadState_UncheckedGet"));
      python->line_of_ = reinterpret_cast<decltype(line_of_)>(symbol("PyCode_Addr2Line"));
      python->code_type_ = static_cast<char*>(symbol("PyCode_Type"));
      python->object_type_ = static_cast<char*>(symbol("PyBaseObject_Type"));
      python->cell_type_ = reinterpret_cast<Object>(symbol("PyCell_Type"));
      Interpreter& interpreter = python->interpreter_;
      interpreter = {.is_running = python->is_running_,
                     .main = reinterpret_cast<decltype(interpreter.main)>(symbol("PyInterpreterState_Main")),
                     .first_thread = reinterpret_cast<decltype(interpreter.first_thread)>(
                         symbol("PyInterpreterState_ThreadHead")),
                     .runtime = reinterpret_cast<uintptr_t>(symbol("_PyRuntime")),
                     .code_type = reinterpret_cast<Object>(python->code_type_)};
      if (!python->is_running_ || !python->thread_state_ || !python->line_of_ || !python->code_type_ ||
          !python->object_type_)
        python.reset();
    }
    if (python) {
      pin_library(in_python);
      wrap_destructor(python->code_type_, destroy_code, on_code_destroyed);
    } else if (static constinit std::atomic<bool> was_said = false; !was_said.exchange(true)) {
      say(LogLevel::warn,
          "no Python lines are recorded: they need a release build of CPython 3.9 to 3.15 with the GIL, and "
          "this is " +
              version.name);
    }
  }
  return python.release();
}

std::string Python::text(const char* string) const {
  const StringForm form(string ? read<uint8_t>(string, kStringState) : 0);
  if (!form.is_readable) return "?";
  const std::string_view letters(string + form.letters_at(layout_),
                                 read<size_t>(string, kStringLength) * form.width);
  return form.is_ascii ? std::string(letters) : form.as_utf8(letters);
}

Frame Python::describe(const char* frame, const char* code) const {
  if (static constinit std::atomic<bool> was_said = false;
      has_merged_python_names() && !was_said.exchange(true))
    say(LogLevel::warn,
        "Python has run very many functions; from now on, new names are kept without their digits");
  const auto text_at = [&](size_t field) { return field != 0 ? text(read<const char*>(code, field)) : ""; };
  const int first_line = read<int>(code, layout_.code_first_line);
  const int line = line_of_(code, offset_in(frame, code));
  return {.kind = log::FrameKind::python,
          .function = intern_python_name(
              function_name(text_at(layout_.code_name), text_at(layout_.code_qualified_name))),
          .file = intern_python_name(text_at(layout_.code_file)),
          .line = static_cast<uint32_t>(line > 0 ? line : first_line),
          .first_line = static_cast<uint32_t>(first_line)};
}

int Python::offset_in(const char* frame, const char* code) const {
  if (layout_.frame_owner == 0)
    return read<int>(frame, layout_.frame_position) * (layout_.minor == 9 ? 1 : kInstructionSize);
  return static_cast<int>(read<const char*>(frame, layout_.frame_position) -
                          (code + layout_.code_instructions));
}

const char* Python::code_of(const char* frame) const {
  const char* const code = is_internal(frame) ? nullptr : object_at(frame, layout_.frame_code);
  if (!code || read<const char*>(code, kObjectType) != code_type_) return nullptr;
  was_read(code) = true;
  const bool has_begun =
      layout_.frame_owner == 0 || frame[layout_.frame_owner] == kOwnedByGenerator ||
      offset_in(frame, code) >= read<int>(code, layout_.code_first_traceable) * kInstructionSize;
  return has_begun ? code : nullptr;
}

// Each native call of the evaluator keeps a record on its stack: in 3.11 a _PyCFrame, and later a frame that
// lies outside those that the call runs.
uintptr_t Python::entry_of(const char* frame) const {
  if (layout_.minor < 11) return 0;
  if (layout_.minor > 11) {
    while (frame && !is_internal(frame)) frame = previous(frame);
    return reinterpret_cast<uintptr_t>(frame);
  }
  const char* call = read<const char*>(thread_state_(), layout_.thread_frame);
  for (const char* inner = innermost(); inner != frame;) {
    inner = previous(inner);
    const char* const outer = read<const char*>(call, kOuterCFrame);
    if (outer && inner == read<const char*>(outer, layout_.cframe_frame)) call = outer;
  }
  return reinterpret_cast<uintptr_t>(call);
}

bool Python::is_in_evaluator(const void* address) const {
  const LibraryPointer library = library_at(address);
  return library && library->function_at(address) == "_PyEval_EvalFrameDefault";
}

bool Python::is_in_function(std::string_view name) const {
  const char* const frame = innermost();
  const char* const code = frame ? object_at(frame, layout_.frame_code) : nullptr;
  if (!code || read<const char*>(code, kObjectType) != code_type_) return false;
  const char* const string = read<const char*>(code, layout_.code_name);
  const StringForm form(read<uint8_t>(string, kStringState));
  return form.is_readable && form.is_ascii &&
         name == std::string_view(string + layout_.ascii_size, read<size_t>(string, kStringLength));
}

Object Python::self_in(std::string_view name) const {
  if (!is_in_function(name)) return 0;
  const char* const frame = innermost();
  return read<int>(object_at(frame, layout_.frame_code), layout_.code_local_count) != 0
             ? first_argument(frame)
             : 0;
}

std::vector<Frame> Python::frames(Span span, bool with_entries) const {
  size_t depth = 0, index = 0;
  for (const char* frame = innermost(); frame != span.end && frame; frame = previous(frame))
    depth += !is_internal(frame);
  const DeepStack deep(depth, span.inner);
  std::vector<Frame> result;
  for (const char* frame = innermost(); frame != span.end && frame; frame = previous(frame)) {
    if (is_internal(frame)) continue;
    if (deep.is_first_left_out(index)) result.push_back(DeepStack::kLeftOut);
    const char* const code = deep.leaves_out(index++) ? nullptr : code_of(frame);
    if (!code) continue;
    const uintptr_t entry = with_entries ? entry_of(frame) : 0;
    result.emplace_back(describe(frame, code)).entry = entry;
    if (!death_watcher || !is_in_module_class(result.back(), "_wrapped_call_impl")) continue;
    // The digests that were made before this lack the module.
    if (module_call_.exchange(code) != code) ++address_epoch;
    result.pop_back();
    if (!result.empty() && result.back().file && is_in_module_class(result.back(), "_call_impl"))
      result.pop_back();
    result.push_back(
        {.kind = log::FrameKind::torch_module, .address = first_argument(frame), .entry = entry});
  }
  return result;
}

std::vector<Object> Python::variables(const PythonObjects& objects) const {
  std::vector<Object> values;
  std::set<Object> dictionaries;
  for (const char* frame = innermost(); frame; frame = previous(frame)) {
    const char* const code = code_of(frame);
    if (!code) continue;
    for (int i = 0; i < read<int>(code, layout_.code_local_count); ++i) {
      const auto value =
          reinterpret_cast<Object>(object_at(frame, layout_.frame_locals + i * sizeof(Object)));
      const bool is_cell = value != 0 && PythonObjects::type_of(value) == cell_type_;
      const Object held = is_cell ? *reinterpret_cast<const Object*>(value + kCellValue) : value;
      if (held != 0) values.push_back(held);
    }
    const auto globals = read<Object>(frame, layout_.frame_globals);
    if (!dictionaries.insert(globals).second) continue;
    for (const auto& [name, value] : objects.items(globals)) values.push_back(value);
  }
  return values;
}

void Python::watch_module_calls(void (*on_death)(Object instance)) const {
  death_watcher = on_death;
  wrap_destructor(object_type_, destroy_object, on_object_destroyed);
}

}  // namespace clprof::shim
