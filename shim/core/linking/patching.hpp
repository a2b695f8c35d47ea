// Changes to the tables that the dynamic loader keeps in a loaded library.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string_view>

namespace clprof::shim {

// Keeps the loader from taking this library for a later demand of its soname. Its path still finds it.
void hide_soname(void* handle);

// Sends the library's own calls of the function whose name starts so to `replacement`. `original` is set
// first. False if it has no such calls.
bool redirect_import(void* handle, std::string_view start, void* replacement, std::atomic<void*>& original);

// The same for many functions. `choose` is given each name that the library imports.
struct Redirection {
  void* replacement = nullptr;  // null leaves it alone
  std::atomic<void*>* original = nullptr;
};
// With `Scope::global`, the handle may be the link map of a library that was never opened by itself.
enum class Scope : uint8_t { global, also_its_own };
bool redirect_imports(void* handle, Scope scope, const std::function<Redirection(std::string_view)>& choose);

}  // namespace clprof::shim
