// What we assume of PyTorch's C++ classes, so that the build needs none of its headers. A test checks each
// value against the headers of the installed wheels.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>

namespace clprof::shim::torch {

// The releases, 2.N, that we know.
inline constexpr int kOldestMinor = 7, kNewestMinor = 16;

// What has changed between them. Each row holds from its release on.
struct Layout {
  int minor;
  size_t tensor_sizes;  // a byte offset
  uint32_t list_tag;
};
inline constexpr std::array<Layout, 3> kLayouts{{
    {7, 64, 13},
    {9, 64, 14},
    {13, 56, 14},
}};

// The same in all of them. The first four are byte offsets.
inline constexpr size_t kCallNodeNumber = 200, kCallInputs = 208, kCallForwardThread = 304, kListItems = 16;
inline constexpr size_t kOperatorScope = 0, kBackwardScope = 1, kUserScope = 7;
inline constexpr uint32_t kTensorTag = 1, kIntegerTag = 5;

template <class T>
T field_of(const void* object, size_t offset) {
  T value;
  std::memcpy(&value, static_cast<const char*>(object) + offset, sizeof value);
  return value;
}

// at::RecordFunction: one call of an operator, a backward node or a region.
struct Call;

// at::ObserverContext
struct Note {
  virtual ~Note() = default;
};

// at::RecordFunctionCallback
struct Callback {
  std::unique_ptr<Note> (*begin)(const Call& call);
  void (*end)(const Call& call, Note* note);
  double probability = 1;
  std::array<bool, 10> scopes{};
  bool needs_inputs = false, needs_outputs = false, needs_ids = false;
};

// c10::IValue
struct Value {
  union {
    const void* object;
    int64_t integer;
    bool boolean;
  };
  uint32_t tag;
};

}  // namespace clprof::shim::torch
