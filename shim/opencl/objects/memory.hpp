// What a command's own arguments do not say about its memory.
#pragma once

#include "core/thread/site.hpp"
#include "opencl/driver.hpp"

namespace clprof::shim::opencl {

// Shared virtual memory and USM that counts as the device's, for the direction of a copy between pointers.
void note_device_memory(const void* start, size_t size);
void forget_device_memory(const void* start);
Site pointer_copy_site(const void* target, const void* source, size_t size);
// From `pointer` to the end of its allocation; zero if we did not see that made.
size_t device_bytes_from(const void* pointer);

// So that an unmap has the size of its map. Zero if many other maps came between.
void note_mapping(const void* pointer, size_t size);
size_t mapping_size(const void* pointer);

uint64_t region_size(const size_t* region);
uint64_t image_region_size(const Driver& cl, cl_mem image, const size_t* region);
uint64_t total_size(const Driver& cl, cl_uint count, const cl_mem* objects);

void reset_memory_after_fork();

}  // namespace clprof::shim::opencl
