#include "stacks/python.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <charconv>
#include <memory>
#include <string>

#include "core/diagnostics.hpp"
#include "core/libraries.hpp"
#include "core/site.hpp"
#include "core/utf8.hpp"

namespace clprof::shim::stacks {
namespace {

// A freed code object's address is soon reused, often with the same addresses for its strings, so nothing
// cheap tells the new from the old. Instead its type's destructor tells us when one that we have read goes.
using Destructor = void (*)(void*);
constinit std::atomic<Destructor> destroy_code = nullptr;
constinit std::array<std::atomic<bool>, 1 << 16> codes_read{};

std::atomic<bool>& was_read(const void* code) {
  return codes_read[mix(0, reinterpret_cast<uintptr_t>(code)) % codes_read.size()];
}

// The mark stays, since another code object may share it.
void on_code_destroyed(void* code) {
  if (was_read(code).load(std::memory_order_relaxed)) ++address_epoch;
  destroy_code.load()(code);
}

void watch_code_objects(char* code_type) {
  const std::atomic_ref slot(*reinterpret_cast<Destructor*>(code_type + kTypeDealloc));
  if (Destructor none = nullptr; destroy_code.compare_exchange_strong(none, slot.load()))
    slot = on_code_destroyed;
}

// The version reads like "3.12.1 (main, ...". Alphas and betas may differ from their release.
const PythonLayout* layout_for(std::string_view version) {
  int minor = 0;
  if (!version.starts_with("3.") || version.find("free-threading") != std::string_view::npos ||
      version.substr(0, version.find(' ')).find_first_of("ab") != std::string_view::npos) {
    return nullptr;
  }
  std::from_chars(version.begin() + 2, version.end(), minor);
  const auto* const layout = std::ranges::find(kPythonLayouts, minor, &PythonLayout::minor);
  return layout != kPythonLayouts.end() ? layout : nullptr;
}

}  // namespace

const Python* Python::find() {
  void* version_function = libc_dlsym()(RTLD_DEFAULT, "Py_GetVersion");
  for (const std::string& library : version_function ? std::vector<std::string>() : loaded_libraries()) {
    if (!version_function && library.find("libpython3") != std::string::npos)
      version_function = find_in(library, "Py_GetVersion");
  }
  const auto symbol = [&](const char* name) {
    void* const global = libc_dlsym()(RTLD_DEFAULT, name);
    return global ? global : find_near(version_function, name);
  };
  std::unique_ptr<Python> python;
  if (version_function) {
    const std::string version = reinterpret_cast<const char* (*)()>(version_function)();
    const PythonLayout* const layout =
        symbol("_Py_RefTotal") ? nullptr : layout_for(version);  // a debug build
    if (layout) {
      python.reset(new Python(*layout));
      python->is_running_ = reinterpret_cast<decltype(is_running_)>(symbol("Py_IsInitialized"));
      python->thread_state_ =
          reinterpret_cast<decltype(thread_state_)>(symbol("PyGILState_GetThisThreadState"));
      python->line_of_ = reinterpret_cast<decltype(line_of_)>(symbol("PyCode_Addr2Line"));
      python->code_type_ = static_cast<char*>(symbol("PyCode_Type"));
      if (!python->is_running_ || !python->thread_state_ || !python->line_of_ || !python->code_type_)
        python.reset();
    }
    if (python) {
      pin_library(version_function);
      watch_code_objects(python->code_type_);
    } else {
      say(LogLevel::warn,
          "no Python lines are recorded: they need a release build of CPython 3.9 to 3.14 with the GIL, and "
          "this is " +
              version.substr(0, version.find(" (")));
    }
  }
  dlerror();
  return python.release();
}

const char* Python::text(const char* string) const {
  const auto state = string ? read<uint8_t>(string, kStringState) : 0;
  const unsigned width = state >> 2 & 7;
  const bool is_compact = state & 0x20, is_ascii = state & 0x40;
  if (!is_compact || width > sizeof(uint32_t)) return "?";
  const auto length = read<size_t>(string, kStringLength);
  if (is_ascii) return intern({string + layout_.ascii_size, length});
  std::string encoded;
  for (size_t i = 0; i < length; ++i) {
    uint32_t point = 0;
    std::memcpy(&point, string + layout_.compact_size + i * width, width);
    append_utf8(encoded, point);
  }
  return intern(encoded);
}

std::vector<Frame> Python::frames(size_t most) const {
  constexpr uintptr_t kTagBits = 3;  // 3.14 keeps flags in the pointer
  constexpr int kInstructionSize = 2;
  std::vector<Frame> result;
  for (const char* frame = innermost(); frame && most != 0; frame = previous(frame), --most) {
    const char owner = layout_.frame_owner != 0 ? frame[layout_.frame_owner] : '\0';
    if (owner >= kFirstInternalOwner) continue;
    const auto* const code =
        reinterpret_cast<const char*>(read<uintptr_t>(frame, layout_.frame_code) & ~kTagBits);
    if (!code || read<const char*>(code, kObjectType) != code_type_) continue;
    was_read(code) = true;

    int offset = 0;
    if (layout_.frame_owner == 0) {
      offset = read<int>(frame, layout_.frame_position) * (layout_.minor == 9 ? 1 : kInstructionSize);
    } else {
      offset = static_cast<int>(read<const char*>(frame, layout_.frame_position) -
                                (code + layout_.code_instructions));
      const bool has_begun = offset >= read<int>(code, layout_.code_first_traceable) * kInstructionSize;
      if (!has_begun && owner != kOwnedByGenerator) continue;  // as Python's own tracebacks do
    }
    const int first_line = read<int>(code, layout_.code_first_line);
    const int line = line_of_(code, offset);
    result.push_back({.kind = log::FrameKind::python,
                      .function = text(read<const char*>(code, layout_.code_name)),
                      .file = text(read<const char*>(code, layout_.code_file)),
                      .line = static_cast<uint32_t>(line > 0 ? line : first_line),
                      .first_line = static_cast<uint32_t>(first_line)});
  }
  return result;
}

}  // namespace clprof::shim::stacks
