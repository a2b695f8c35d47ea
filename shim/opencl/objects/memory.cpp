#include "opencl/objects/memory.hpp"

#include <map>

#include "core/basics/hashing.hpp"
#include "core/basics/per_process.hpp"
#include "core/basics/per_thread.hpp"
#include "core/session.hpp"

namespace clprof::shim::opencl {
namespace {

constinit Lazy<Guarded<std::map<uintptr_t, size_t>>> allocations;
constinit std::atomic<uint64_t> allocations_version = 1;

size_t hash_of(const void* pointer, unsigned bits) {
  return reinterpret_cast<uintptr_t>(pointer) * kHashMultiplier >> (64 - bits);
}

void change_allocations(auto&& change) {
  guarded([&] {
    auto& [mutex, sizes] = allocations.get();
    const std::lock_guard lock(mutex);
    change(sizes);
    ++allocations_version;
  });
}

// One word, so that threads need no lock: the size, under 16 more bits of the pointer's hash.
constexpr unsigned kMappingSlotBits = 12;
constexpr unsigned kMappingSizeBits = 48;
constinit std::array<std::atomic<uint64_t>, 1 << kMappingSlotBits> mappings{};

uint64_t mapping_check(const void* pointer) { return hash_of(pointer, kMappingSlotBits + 16) & 0xffff; }

}  // namespace

void note_device_memory(const void* start, size_t size) {
  if (start) change_allocations([&](auto& sizes) { sizes[reinterpret_cast<uintptr_t>(start)] = size; });
}

void forget_device_memory(const void* start) {
  change_allocations([&](auto& sizes) { sizes.erase(reinterpret_cast<uintptr_t>(start)); });
}

// Each thread remembers its recent answers, so that a repeated copy takes no shared lock.
size_t device_bytes_from(const void* pointer) {
  struct Answer {
    const void* pointer;
    uint64_t version;
    size_t bytes;
  };
  size_t bytes = 0;
  guarded([&] {
    Answer& answer = PerThread<std::array<Answer, 16>>::get()[hash_of(pointer, 4)];
    const uint64_t version = allocations_version;
    if (answer.pointer == pointer && answer.version == version) return void(bytes = answer.bytes);

    auto& [mutex, sizes] = allocations.get();
    const std::lock_guard lock(mutex);
    const auto address = reinterpret_cast<uintptr_t>(pointer);
    if (auto after = sizes.upper_bound(address); after != sizes.begin()) {
      const auto& [start, size] = *--after;
      if (address - start < size) bytes = size - (address - start);
    }
    answer = {pointer, version, bytes};
  });
  return bytes;
}

Site pointer_copy_site(const void* target, const void* source, size_t size) {
  constexpr Kind kKinds[2][2] = {{Kind::copy_h2h, Kind::copy_h2d}, {Kind::copy_d2h, Kind::copy_d2d}};
  return {.kind = kKinds[device_bytes_from(source) != 0][device_bytes_from(target) != 0],
          .shape = {.bytes = size}};
}

void note_mapping(const void* pointer, size_t size) {
  mappings[hash_of(pointer, kMappingSlotBits)].store(mapping_check(pointer) << kMappingSizeBits | size,
                                                     std::memory_order_relaxed);
}

size_t mapping_size(const void* pointer) {
  const uint64_t word = mappings[hash_of(pointer, kMappingSlotBits)].load(std::memory_order_relaxed);
  return word >> kMappingSizeBits == mapping_check(pointer) ? word & ((uint64_t{1} << kMappingSizeBits) - 1)
                                                            : 0;
}

uint64_t region_size(const size_t* region) { return region ? region[0] * region[1] * region[2] : 0; }

uint64_t image_region_size(const Driver& cl, cl_mem image, const size_t* region) {
  return image
             ? region_size(region) * query<size_t>(cl, &Driver::clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE)
             : 0;
}

uint64_t total_size(const Driver& cl, cl_uint count, const cl_mem* objects) {
  uint64_t total = 0;
  for (cl_uint i = 0; objects && i < count; ++i) {
    total += query<size_t>(cl, &Driver::clGetMemObjectInfo, objects[i], CL_MEM_SIZE);
  }
  return total;
}

void reset_memory_after_fork() { keep_after_fork(allocations); }

}  // namespace clprof::shim::opencl
