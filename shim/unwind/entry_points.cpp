#include "unwind/entry_points.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>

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

std::string function_at(const void* address) {
  Dl_info info{};
  if (!is_in_numerical_library(address) || dladdr(address, &info) == 0 || !info.dli_sname) return {};
  std::string name = demangled(info.dli_sname);
  name.erase(std::min(name.find_first_of("<("), name.size()));
  name.erase(0, name.rfind(' ') + 1);  // a template's return type
  // The headers add this to the name that the program uses.
  if (const size_t version = name.find("_v2"); name.starts_with("cublas") && version != std::string::npos)
    name.erase(version, 3);
  return name;
}

}  // namespace

bool is_in_numerical_library(const void* address) {
  const std::string file = file_name_at(address);
  return std::ranges::any_of(kLibraries, [&](std::string_view library) { return file.starts_with(library); });
}

// The outermost, since these libraries call each other.
const char* entry_point_in(std::span<void* const> addresses) {
  for (size_t at = addresses.size(); at-- > 0;) {
    const void* const inside = call_before(addresses[at]);
    if (!is_in_numerical_library(inside)) continue;
    std::string name =
        at + 1 < addresses.size() ? function_at(processor::called_before(addresses[at + 1])) : "";
    if (name.empty()) name = function_at(inside);
    if (name.empty()) name = file_name_at(inside);
    return intern(name.substr(0, name.find('.')));
  }
  return nullptr;
}

}  // namespace clprof::shim
