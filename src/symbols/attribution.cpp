#include "symbols/attribution.hpp"

#include <algorithm>

namespace clprof::symbols {
namespace {

using model::file_name;
using model::Frame;
using model::FrameKind;
using Words = std::initializer_list<std::string_view>;

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }
bool starts_with_any(std::string_view text, Words starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}
bool has_any(std::string_view text, Words parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return has(text, part); });
}

// A package is a folder, a single file or a library of that name.
bool is_skipped(const std::string& path, const std::vector<std::string>& skipped) {
  return std::ranges::any_of(skipped, [&](std::string name) {
    const std::string_view file = file_name(path);
    if (file == name || file.starts_with(name + ".") || file.starts_with("lib" + name + ".")) return true;
    std::ranges::replace(name, '.', '/');
    return has_any("/" + path, {"/" + name + "/", "/" + name + ".py"});
  });
}

// "run" names `run`, `Solver.run` and `void solver::run<float>(int)` alike.
bool is_skipped_function(const std::string& function, const std::vector<std::string>& skipped) {
  if (skipped.empty()) return false;
  std::string bare;  // with no parameters or template arguments
  size_t depth = 0;
  for (const char letter : function) {
    depth += letter == '(' || letter == '<';
    if (depth == 0) bare += letter;
    depth -= depth != 0 && (letter == ')' || letter == '>');
  }
  if (bare.ends_with(" const")) bare.resize(bare.rfind(' '));
  return std::ranges::any_of(skipped, [&](const std::string& name) {
    return !name.empty() && (function == name || bare == name || bare.ends_with("." + name) ||
                             bare.ends_with("::" + name) || bare.ends_with(" " + name));
  });
}

bool is_python_framework(const Frame& frame, const std::vector<std::string>& skipped) {
  const std::string& file = *frame.file;
  // Text with no file is the user's, as in `python -c`, unless the framework wrote it.
  if (file.starts_with('<')) {
    if (starts_with_any(file,
                        {"<generated", "<pyopencl", "<eval_with_key", "<frozen", "<__array_function__"}))
      return true;
    const Frame* caller = frame.caller;
    while (caller && (caller->kind != FrameKind::python || caller->file->starts_with('<')))
      caller = caller->caller;
    return caller && has(*caller->file, "-packages/") && is_python_framework(*caller, skipped) &&
           *frame.function != "<module>";
  }
  if (is_skipped(file, skipped) || has(file, "/torchinductor_")) return true;
  const size_t packages = file.rfind("-packages/");
  if (packages == std::string::npos) return has(file, "/lib/python3") || has(file, "/lib64/python3");
  return starts_with_any(std::string_view(file).substr(packages + 10),
                         {"pyopencl/", "pytools/", "loopy/", "torch/", "functorch/", "triton/", "cupy/",
                          "cupyx/", "cupy_backends/", "jax/", "jaxlib/", "numba/", "numba_cuda/", "pycuda/",
                          "cuda/", "nvidia/", "nvtx/", "tensorflow/", "mpi4py/"});
}

bool is_native_framework(const Frame& frame, const std::vector<std::string>& skipped) {
  return starts_with_any(
             file_name(*frame.binary),
             {"libclprof", "libOpenCL", "libpocl",   "libcuda.",    "libcudart",   "libcupti", "libcublas",
              "libcudnn",  "libcufft",  "libcurand", "libcusolver", "libcusparse", "libnccl",  "libnvidia",
              "libtorch",  "libc10",    "libopencv", "libclblast",  "libclBLAS",   "libclFFT", "libc.so",
              "libstdc++", "libffi",    "ld-linux",  "libmpi"}) ||
         has_any(*frame.binary, {"-packages/jaxlib/", "-packages/jax_plugins/", "-packages/pyopencl/"}) ||
         has_any(*frame.file,
                 {"/CL/opencl.hpp", "/CL/cl2.hpp", "/CL/cl.hpp", "/include/c++/", "/boost/compute/",
                  "/thrust/", "/cub/", "/include/crt/", "/cuda_runtime.h", ".cudafe1."}) ||
         starts_with_any(*frame.function, {"cl::", "boost::compute::", "__device_stub",
                                           "__wrapper__device_stub", "__cuda", "cudart::", "libcudart_"}) ||
         (frame.line == 0 && frame.function->starts_with("cuda")) || is_skipped(*frame.file, skipped) ||
         is_skipped(*frame.binary, skipped) || is_skipped_function(*frame.function, skipped);
}

// A call from a Python whose frames could not be read has no line: the native ones are not the user's.
bool is_in_interpreter(const Frame& frame) {
  return starts_with_any(*frame.function,
                         {"_PyEval_", "PyEval_", "_PyObject_", "PyObject_", "Py_", "_TAIL_CALL_"}) ||
         starts_with_any(file_name(*frame.binary),
                         {"python2", "python3", "libpython", "libpypy", "_ctypes."});
}

// nvcc gives each kernel a host function of the same name, on the kernel's own line, that only calls its
// stub.
bool is_kernel_wrapper(const Frame* callee) { return callee && has(*callee->function, "__device_stub"); }

}  // namespace

const Frame* users_frame(const Frame* innermost, const std::vector<std::string>& skipped) {
  bool has_python = false;
  for (const Frame* frame = innermost; frame; frame = frame->caller) {
    has_python |= frame->kind == FrameKind::native && is_in_interpreter(*frame);
    if (frame->kind != FrameKind::python) continue;
    if (!is_python_framework(*frame, skipped) && !is_skipped_function(*frame->function, skipped))
      return frame;
    has_python = true;
  }
  if (has_python) return nullptr;

  // A runtime that is linked in statically has no lines, so a frame of the same binary that has one is
  // better.
  const Frame* first = nullptr;
  for (const Frame *frame = innermost, *callee = nullptr; frame; callee = frame, frame = frame->caller) {
    if (frame->kind != FrameKind::native || is_kernel_wrapper(callee) || is_native_framework(*frame, skipped))
      continue;
    if (first && frame->binary != first->binary) break;
    if (frame->line != 0) return frame;
    if (!first) first = frame;
  }
  return first;
}

void place_in_torch_model(model::Site& site) {
  for (const Frame* frame = site.stack; frame; frame = frame->caller) {
    if (!site.module) site.module = frame->module;
    if (!site.shapes) site.shapes = frame->shapes;
    if (site.flops == 0) site.flops = frame->flops;
    if (!site.backward && frame->kind == FrameKind::backward) site.backward = frame;
  }
}

std::vector<const std::string*> operator_names(const Frame* innermost) {
  std::vector<const std::string*> names;
  for (const Frame* frame = innermost; frame; frame = frame->caller) {
    if (frame->kind == FrameKind::operation) names.push_back(frame->function);
  }
  std::ranges::reverse(names);
  return names;
}

}  // namespace clprof::symbols
