#include "launch/breakpoint.hpp"

#include <fnmatch.h>

#include "core/diagnostics.hpp"
#include "core/options.hpp"
#include "core/process/process.hpp"
#include "core/processor/processor.hpp"
#include "stacks/capture.hpp"
#include "stacks/stack_tree.hpp"
#include "unwind/modules.hpp"
#include "unwind/unwinder.hpp"

namespace clprof::shim {
namespace {

constexpr size_t kNativeFramesShown = 48;

constinit std::atomic<uint64_t> matching_launches = 0;

// A C++ kernel also matches by its name alone, with no return type or parameters.
bool matches(const std::string& glob, const std::string& name) {
  const size_t start = name.starts_with("void ") ? 5 : 0;
  const std::string bare = name.substr(start, name.find_first_of("<(", start + 1) - start);
  return fnmatch(glob.c_str(), name.c_str(), 0) == 0 || fnmatch(glob.c_str(), bare.c_str(), 0) == 0;
}

std::string extent(const auto& sizes) {
  return std::to_string(sizes[0]) + " x " + std::to_string(sizes[1]) + " x " + std::to_string(sizes[2]);
}

std::string describe_address(const void* address) {
  const auto module = module_at(address);
  if (!module) return "?";
  const std::string symbol = function_in_file(*module, address);
  char offset[32];
  std::snprintf(offset, sizeof offset, "+%#zx", reinterpret_cast<uintptr_t>(address) - module->bias);
  return (symbol.empty() ? "?" : demangled(symbol)) + " (" + module->path + offset + ")";
}

std::string describe_stacks() {
  std::string text;
  for (const Frame& frame : stacks::python_stack()) {
    if (frame.kind != log::FrameKind::python) continue;
    if (text.empty()) text = "\nPython stack, innermost first:";
    text.append("\n  ").append(frame.function).append(" (").append(frame.file) +=
        ":" + std::to_string(frame.line) + ")";
  }
  text += "\nNative stack, innermost first:";
  std::array<void*, kNativeFramesShown> buffer;
  for (const void* address : unwind(buffer)) {
    if (!is_ours(address)) text += "\n  " + describe_address(call_before(address));
  }
  return text;
}

}  // namespace

void warn_if_never_reached() {
  if (!Session::existing() || options().break_glob.empty() || matching_launches >= options().break_launch)
    return;
  const settings::Settings& settings = options();
  say(LogLevel::warn,
      "CLPROF_BREAK was never reached: " +
          (matching_launches == 0
               ? "no kernel that was launched matches " + settings.break_glob
               : settings.break_glob + " matched only " + std::to_string(matching_launches) + " of the " +
                     std::to_string(settings.break_launch) + " launches asked for"));
}

constinit const Backend kBreakpointBackend{.at_end = warn_if_never_reached};

void check_breakpoint(const Site& site) {
  if (site.kind != Kind::kernel || !site.name) return;
  bool should_trap = false;
  guarded([&] {
    const settings::Settings& settings = options();
    if (settings.break_glob.empty() || matching_launches >= settings.break_launch) return;
    const log::QuietScope quiet;
    const std::string name = demangled(site.name);
    if (!matches(settings.break_glob, name) || ++matching_launches != settings.break_launch) return;
    const log::Shape& shape = site.shape;
    announce("launch " + std::to_string(settings.break_launch) + " of " + settings.break_glob + ": " + name +
             ", global " + extent(shape.global) + ", group " +
             (shape.block[0] != 0 ? extent(shape.block) : "chosen by the driver") + ", " +
             std::to_string(site.static_shared + shape.dynamic_shared) + " bytes of shared memory" +
             describe_stacks());
    should_trap = is_under_debugger();
  });
  if (should_trap) processor::trap();
}

}  // namespace clprof::shim
