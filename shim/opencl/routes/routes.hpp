// The ways into the hooks: exported symbols (exports.cpp), dlsym (dlsym_route.cpp) and the loader's layer
// interface (layer.cpp). No one of them sees every kind of program.
#pragma once

#include <atomic>

#include "core/linking/libraries.hpp"
#include "opencl/driver.hpp"

namespace clprof::shim::opencl {

// The entry of `table` for a hooked function, or null if `name` is not hooked.
void* hooked_entry(const cl_icd_dispatch& table, std::string_view name);
bool is_hooked(std::string_view name);

// Fills a table through `find(name)`, and keeps the libraries behind it loaded.
cl_icd_dispatch resolve_table(void* (*find)(const void* context, const char* name), const void* context);

// Our wrappers for a table of a loader's functions: the same ones for the same loader. A function pointer
// carries no state, so each loader needs its own copy of them. Null when all copies are taken.
const cl_icd_dispatch* wrap_loader(const cl_icd_dispatch& next, Driver::Position position);

// For our own calls about a queue: our layer's way to the driver, which skips the loader, if the queue gets
// there under the same handle. Otherwise `cl`.
const Driver& shortest_route(const Driver& cl, cl_command_queue queue);

Dlsym claim_dlsym(void* handle, const char* name, const void* caller);

// Warns if a library that was preloaded before us has answered the OpenCL calls itself.
void warn_if_bypassed();

// Adds this library to OPENCL_LAYERS.
void announce_layer();

}  // namespace clprof::shim::opencl
