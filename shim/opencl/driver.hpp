#pragma once

#include <cstddef>
#include <cstring>
#include <string>

#include "core/basics/keep_errno.hpp"
#include "opencl/hook_list.hpp"

namespace clprof::shim::opencl {

#define CLPROF_HOOK_ID(function) (offsetof(cl_icd_dispatch, function) + 1)

// A call that came in by symbol or dlsym reaches our layer as well. This names the function being forwarded,
// so that the layer lets that one call through. A depth counter would also hide calls made from callbacks.
[[gnu::tls_model("initial-exec")]] constinit inline thread_local uint32_t forwarding = 0;

// Each entry point leaves its return address here for its hook, whose own is only the entry point's.
[[gnu::tls_model("initial-exec")]] constinit inline thread_local const void* entry_caller = nullptr;

// What lies behind one way in: the functions that the host would have called without us.
class Driver {
 public:
  enum class Position : uint8_t { before_loader, in_loader };

  Driver(const cl_icd_dispatch& next, const cl_icd_dispatch& wrappers, Position position)
      : callable_(next),
        next_(next),
        wrappers_(wrappers),
        id_mask_(position == Position::before_loader ? ~0U : 0) {
#define X(function, count) \
  if (!callable_.function) callable_.function = missing;
    CLPROF_OPENCL_HOOKS(X)
    CLPROF_OPENCL_HELPERS(X)
#undef X
  }

#define X(function, count)                                                 \
  CLPROF_RESULT(function) function(CLPROF_PARAMS(function, count)) const { \
    const Forwarding mark(CLPROF_HOOK_ID(function) & id_mask_);            \
    return callable_.function(CLPROF_ARGS(function, count));               \
  }
  CLPROF_OPENCL_HOOKS(X)
#undef X

#define X(function, count)                                                 \
  CLPROF_RESULT(function) function(CLPROF_PARAMS(function, count)) const { \
    return callable_.function(CLPROF_ARGS(function, count));               \
  }
  CLPROF_OPENCL_HELPERS(X)
#undef X

  // Calls through such a driver do not come back to our layer, so they need no `forwarding` mark.
  bool is_past_our_layer() const { return id_mask_ == 0; }
  const cl_icd_dispatch& next() const { return next_; }
  // The same, with a function that fails in place of each missing one.
  const cl_icd_dispatch& callable() const { return callable_; }
  // Our own entry points that lead to `next`.
  const cl_icd_dispatch& wrappers() const { return wrappers_; }

 private:
  struct Forwarding {
    explicit Forwarding(uint32_t id) { forwarding = id; }
    ~Forwarding() { forwarding = 0; }
  };

  // Our exports exist even when there is no loader, or an old one.
  template <class Result, class... Args>
  static Result missing(Args... args) {
    [[maybe_unused]] const auto last = std::get<sizeof...(Args) - 1>(std::tuple(args...));
    if constexpr (std::is_same_v<decltype(last), cl_int* const>) {
      if (last) *last = CL_INVALID_OPERATION;
    }
    if constexpr (std::is_same_v<Result, cl_int>) return CL_INVALID_OPERATION;
    return Result();
  }

  cl_icd_dispatch callable_;
  cl_icd_dispatch next_;
  const cl_icd_dispatch& wrappers_;
  uint32_t id_mask_;
};

// Every route ends in these.
namespace hook {
#define X(function, count) CLPROF_RESULT(function) function(const Driver& cl, CLPROF_PARAMS(function, count));
CLPROF_OPENCL_HOOKS(X)
#undef X
}  // namespace hook

// `query<cl_uint>(cl, &Driver::clGetDeviceInfo, device, CL_DEVICE_TYPE)`; zero if the driver refuses.
template <class Value, class Getter, class... Args>
Value query(const Driver& cl, Getter getter, Args... args) {
  const KeepErrno keep_errno;
  Value value{};
  size_t size = sizeof value;
  if ((cl.*getter)(args..., sizeof value, &value, &size) != CL_SUCCESS) return {};
  // A careless driver answers what it does not know with some number, which the loader would follow.
  return std::is_pointer_v<Value> && size != sizeof value ? Value{} : value;
}

template <class Getter, class... Args>
std::string query_text(const Driver& cl, Getter getter, Args... args) {
  const KeepErrno keep_errno;
  size_t size = 0;
  if ((cl.*getter)(args..., 0, nullptr, &size) != CL_SUCCESS) return {};
  std::string text(size, '\0');
  if ((cl.*getter)(args..., size, text.data(), nullptr) != CL_SUCCESS) return {};
  return text.substr(0, text.find('\0'));
}

// Answers a clGet...Info call.
inline cl_int answer(const void* value, size_t size, size_t capacity, void* out, size_t* size_out) {
  if (out && capacity < size) return CL_INVALID_VALUE;
  if (out && size != 0) std::memcpy(out, value, size);
  if (size_out) *size_out = size;
  return CL_SUCCESS;
}

}  // namespace clprof::shim::opencl
