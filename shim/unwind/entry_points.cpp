#include "unwind/entry_points.hpp"

#include <algorithm>
#include <array>

#include "core/linking/libraries.hpp"
#include "core/processor/processor.hpp"
#include "core/thread/site.hpp"
#include "unwind/modules.hpp"
#include "unwind/unwinder.hpp"

namespace clprof::shim {
namespace {

constexpr auto kLibraries = std::to_array<std::string_view>(
    {"libcublas", "libcusparse", "libcufft", "libcusolver", "libcurand", "libcudnn", "libcudss",
     "libcutensor", "libnccl", "libnvshmem", "libnpp", "libnvjpeg", "libmagma", "libclblast", "libclBLAS",
     "libclFFT", "libclSPARSE", "libclRNG", "libclmagma"});

LibraryPointer numerical_library_at(const void* address) {
  LibraryPointer library = library_at(address);
  const auto is_it = [&](std::string_view name) { return library->file_name().starts_with(name); };
  return library && std::ranges::any_of(kLibraries, is_it) ? library : nullptr;
}

std::string function_at(const void* address) {
  const LibraryPointer library = numerical_library_at(address);
  if (!library) return {};
  std::string name = demangled(std::string(library->function_at(address)));
  name.erase(std::min(name.find_first_of("<("), name.size()));
  name.erase(0, name.rfind(' ') + 1);  // a template's return type
  // The headers add this to the name that the program uses.
  if (const size_t version = name.find("_v2"); name.starts_with("cublas") && version != std::string::npos)
    name.erase(version, 3);
  return name;
}

}  // namespace

bool is_in_numerical_library(const void* address) { return numerical_library_at(address) != nullptr; }

// The outermost, since these libraries call each other.
const char* entry_point_in(std::span<void* const> addresses) {
  for (size_t at = addresses.size(); at-- > 0;) {
    const void* const inside = call_before(addresses[at]);
    const LibraryPointer library = numerical_library_at(inside);
    if (!library) continue;
    std::string name =
        at + 1 < addresses.size() ? function_at(processor::called_before(addresses[at + 1])) : "";
    if (name.empty()) name = function_at(inside);
    if (name.empty()) name = library->file_name();
    return intern(name.substr(0, name.find('.')));
  }
  return nullptr;
}

}  // namespace clprof::shim
