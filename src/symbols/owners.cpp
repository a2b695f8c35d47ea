#include "symbols/owners.hpp"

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

// "numpy" for "numpy/lib/io.py", and "json" for "json.py".
std::string first_name(std::string_view path) {
  return std::string(path.substr(0, path.find_first_of("/.")));
}

bool is_gpu_framework(std::string_view package, model::Origin origin) {
  const auto is_among = [&](Words names) { return std::ranges::count(names, package) != 0; };
  return is_among({"pyopencl", "pytools", "loopy", "torch", "functorch", "triton", "cupy", "cupyx",
                   "cupy_backends", "jax", "jaxlib", "numba", "numba_cuda", "pycuda", "nvtx", "tensorflow",
                   "mpi4py", "torch_npu", "intel_extension_for_pytorch"}) ||
         (origin == model::Origin::installed && is_among({"cuda", "nvidia"}));
}

bool runs_the_users_code(std::string_view package) {
  return std::ranges::count(
             Words{"clprof", "IPython", "ipykernel", "ipykernel_launcher", "traitlets", "tornado"},
             package) != 0;
}

// The path is all that there is to go by where the log has no more, as for a frozen program, whose paths
// begin with the package.
model::SourceFile judged_by_path(std::string_view path) {
  if (const size_t at = path.rfind("/python3"); has_any(path, {"/lib/python3", "/lib64/python3"}))
    return {first_name(path.substr(path.find('/', at + 1) + 1)), model::Origin::standard_library};
  return {path.starts_with('/') || !has(path, "/") ? "" : first_name(path)};
}

bool is_native_framework(const Frame& frame) {
  return starts_with_any(
             file_name(*frame.binary),
             {"libclprof", "libOpenCL", "libpocl",   "libcuda.",    "libcudart",   "libcupti", "libcublas",
              "libcudnn",  "libcufft",  "libcurand", "libcusolver", "libcusparse", "libnccl",  "libnvidia",
              "libtorch",  "libc10",    "libopencv", "libclblast",  "libclBLAS",   "libclFFT", "libc.so",
              "libm.so",   "libstdc++", "libffi",    "ld-linux",    "libmpi"}) ||
         has_any(*frame.binary, {"-packages/jaxlib/", "-packages/jax_plugins/", "-packages/pyopencl/"}) ||
         has_any(*frame.file,
                 {"/CL/opencl.hpp", "/CL/cl2.hpp", "/CL/cl.hpp", "/include/c++/", "/boost/compute/",
                  "/thrust/", "/cub/", "/include/crt/", "/cuda_runtime.h", ".cudafe1.", "/rustc/"}) ||
         starts_with_any(*frame.function, {"cl::", "boost::compute::", "__device_stub",
                                           "__wrapper__device_stub", "__cuda", "cudart::", "libcudart_"}) ||
         (frame.line == 0 && frame.function->starts_with("cuda"));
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

// "sycl" for libsycl.so.8.
std::string library_name(const Frame& frame) {
  const std::string_view file = file_name(*frame.binary);
  return file.starts_with("lib") ? first_name(file.substr(3)) : "";
}

// A library's headers are compiled into the program. They have its name, as their namespace or their folder.
bool is_in_header_of(const std::string& library, const Frame& frame) {
  return has(*frame.file, "/include/" + library + "/") || frame.function->starts_with(library + "::");
}

// As in `return f(self, *args, **kwargs)`, or `f(*a, **kw)`.
bool passes_on_its_arguments(std::string_view text) {
  const size_t keywords = text.find(", **k");
  if (keywords == std::string_view::npos) return false;
  const std::string_view before = text.substr(0, keywords);
  return before.substr(before.find_last_of("( ") + 1).starts_with("*a");
}

// SWIG's solver.py has nothing but calls into the compiled _solver.
bool is_stub(const Frame& frame, std::string_view text) {
  const std::string compiled = "_" + first_name(file_name(*frame.file)) + ".";
  return text.starts_with(compiled) || has(text, " " + compiled);
}

bool is_hook(const Frame& frame) {
  return starts_with_any(bare_name(frame), {"__torch_function__", "__torch_dispatch__", "__array_function__",
                                            "__array_ufunc__"});
}

// These may come with lines, which does not make them the user's.
bool is_installed_library(std::string_view binary) {
  return has_any(binary, {"-packages/", "/lib-dynload/"}) ||
         (starts_with_any(binary, {"/usr/lib", "/lib"}) && has(file_name(binary), ".so"));
}

struct NativeFrames {
  std::vector<const Frame*> with_lines, without;
  bool is_interpreted = false;  // these are only what the interpreter had called
};

// Code with lines was built by the user, or for the user to read.
NativeFrames sort_out_native_frames(const Frame* innermost, bool is_sample) {
  NativeFrames found;
  std::set<std::string> libraries;
  for (const Frame *frame = innermost, *callee = nullptr; frame; callee = frame, frame = frame->caller) {
    found.is_interpreted = frame->kind == FrameKind::native ? is_in_interpreter(*frame)
                                                            : is_sample && frame->kind == FrameKind::python;
    if (found.is_interpreted) break;
    if (frame->kind != FrameKind::native) continue;
    if (frame->line == 0 && !library_name(*frame).empty()) libraries.insert(library_name(*frame));
    const bool is_of_library =
        frame->line != 0 &&
        (starts_with_any(*frame->file, {"/usr/include/", "/usr/local/include/", "/usr/lib/"}) ||
         has(*frame->file, "/.cargo/registry/") ||
         std::ranges::any_of(libraries,
                             [&](const std::string& name) { return is_in_header_of(name, *frame); }));
    if (!is_of_library && !is_kernel_wrapper(callee) && !is_native_framework(*frame))
      (frame->line != 0 ? found.with_lines : found.without).push_back(frame);
  }
  return found;
}

}  // namespace

const Owners::File& Owners::file(const std::string* path) {
  const auto [entry, is_new] = files_.try_emplace(path);
  if (!is_new) return entry->second;
  constexpr std::string_view kPackages = "-packages/";
  const auto recorded = process_.source_files.find(path);
  const size_t packages = path->rfind(kPackages);
  // A namespace package has no __init__.py to show where it begins.
  const auto [package, origin, lines, is_cell] =
      packages != std::string::npos
          ? model::SourceFile{first_name(path->substr(packages + kPackages.size())), model::Origin::installed}
      : recorded != process_.source_files.end()
          ? model::SourceFile{recorded->second.package, recorded->second.origin}
          : judged_by_path(*path);
  const bool is_framework = origin == model::Origin::standard_library || is_gpu_framework(package, origin) ||
                            has(*path, "/torchinductor_") || runs_the_users_code(package);
  return entry->second = {package.empty() ? first_name(file_name(*path)) : package,
                          is_framework                         ? Owner::framework
                          : origin == model::Origin::installed ? Owner::library
                                                               : Owner::program};
}

// Text with no file is the user's, as in `python -c`, unless a package has made a function of it.
const Owners::File& Owners::file_of(const Frame& frame) {
  static const File kGenerated{"", Owner::framework}, kTyped;
  if (!frame.file->starts_with('<')) return file(frame.file);
  if (starts_with_any(*frame.file,
                      {"<generated", "<pyopencl", "<eval_with_key", "<frozen", "<__array_function__"}))
    return kGenerated;
  const Frame* caller = frame.caller;
  while (caller && (caller->kind != FrameKind::python || caller->file->starts_with('<')))
    caller = caller->caller;
  const bool is_made = caller && *frame.function != "<module>" &&
                       !starts_with_any(*frame.file, {"<ipython-input", "<stdin", "<python-input"});
  const File* const maker = is_made ? &file(caller->file) : nullptr;
  return maker && (maker->owner == Owner::library ||
                   is_gpu_framework(maker->package, model::Origin::installed))
             ? kGenerated
             : kTyped;
}

Owner Owners::of(const Frame& frame) { return file_of(frame).owner; }

std::string_view Owners::package_of(const Frame& frame) { return file_of(frame).package; }

std::string short_source(const Frame& frame, const model::Process& process) {
  const std::string source = frame.source();
  std::string name(file_name(source));
  if (name.size() == source.size() || frame.kind != FrameKind::python) return name;
  const std::string package(Owners(process).package_of(frame));
  const std::string folder = "/" + source.substr(0, source.size() - name.size());
  if (!has(folder, "/" + package + "/")) return name;
  // A script that is named after its folder is in no package.
  const auto recorded = process.source_files.find(frame.file);
  const bool is_in_package = has(folder, "-packages/") || (recorded != process.source_files.end()
                                                               ? !recorded->second.package.empty()
                                                               : !judged_by_path(source).package.empty());
  return !is_in_package ? name : package + (folder.ends_with("/" + package + "/") ? "/" : "/.../") + name;
}

bool is_named_like_a_wrapper(const Frame& frame) {
  const std::string_view name = bare_name(frame),
                         word = name.substr(std::min(name.find_first_not_of('_'), name.size()));
  return is_hook(frame) || starts_with_any(word, {"wrapper", "wrapped", "decorate", "decorator"}) ||
         word.ends_with("_wrapper") || word == "inner" || word == "call_impl";
}

bool is_pass_through(const Frame& frame, const model::Process& process) {
  if (frame.kind != FrameKind::python) return false;
  const model::SourceFile::Line* const line = process.line_of(frame);
  if (!line || line->text->empty()) return is_named_like_a_wrapper(frame);
  return is_hook(frame) || (*frame.function != "<module>" &&
                            (passes_on_its_arguments(*line->text) || is_stub(frame, *line->text)));
}

// A log with no stacks has only the command to go by. Another profiler's, which has no folder, may lack that.
bool is_native(const model::Process& process) {
  return !process.is_python && !process.folder.empty() && !has(process.command, "python");
}

bool is_runtime(const Frame& frame) { return is_native_framework(frame) || is_in_interpreter(frame); }

// Without any lines, the innermost frame has to do.
std::vector<const Frame*> own_native_frames(const Frame* innermost) {
  auto [with_lines, without, is_interpreted] = sort_out_native_frames(innermost, false);
  if (is_interpreted) return {};
  return with_lines.empty() ? without : with_lines;
}

std::vector<const Frame*> own_sampled_frames(const Frame* innermost) {
  auto [with_lines, without, is_interpreted] = sort_out_native_frames(innermost, true);
  std::erase_if(with_lines, [](const Frame* frame) { return is_installed_library(*frame->binary); });
  if (!with_lines.empty() || is_interpreted) return with_lines;
  std::erase_if(without, [](const Frame* frame) {
    return has(file_name(*frame->binary), ".so") || !frame->binary->starts_with('/') ||
           *frame->function == "_start";
  });
  return without;
}

}  // namespace clprof::symbols
