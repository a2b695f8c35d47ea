// A program that is not linked to OpenCL. Each way of reaching it makes five launches.
#include <dirent.h>
#include <dlfcn.h>
#include <unistd.h>

#include "../../shim/core/processor/processor.hpp"
#include "program.hpp"

namespace {

void* open_library(const char* path, int flags = 0) {
  void* const library = dlopen(path, RTLD_NOW | flags);
  require(library != nullptr, path, 0, __LINE__);
  return library;
}

template <class Function>
Function* find(void* library, const char* name) {
  void* const found = dlsym(library, name);
  require(found != nullptr && !dlerror(), name, 0, __LINE__);
  return reinterpret_cast<Function*>(found);
}

void launch_through(void* loader, bool wait) {
#define LOOK_UP(function) find<decltype(function)>(loader, #function)
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  CL(LOOK_UP(clGetPlatformIDs)(1, &platform, nullptr));
  CL(LOOK_UP(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
  cl_context context = LOOK_UP(clCreateContext)(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = LOOK_UP(clCreateCommandQueue)(context, device, 0, nullptr);
  cl_program program = LOOK_UP(clCreateProgramWithSource)(context, 1, &kernel_source, nullptr, nullptr);
  CL(LOOK_UP(clBuildProgram)(program, 0, nullptr, nullptr, nullptr, nullptr));
  cl_kernel kernel = LOOK_UP(clCreateKernel)(program, "first", nullptr);
  for (int i = 0; i < 5; ++i) {
    CL(LOOK_UP(clEnqueueNDRangeKernel)(queue, kernel, 1, nullptr, &kOne, &kOne, 0, nullptr, nullptr));
  }
  if (wait) CL(LOOK_UP(clFinish)(queue));
}

void loaders() {
  for (char** path = arguments; *path; ++path) launch_through(open_library(*path), true);
}

void global_loader() {
  open_library(arguments[0], RTLD_GLOBAL);
  launch_through(RTLD_DEFAULT, true);
}

void closed_loader() {
  void* const loader = open_library(arguments[0]);
  launch_through(loader, false);
  REQUIRE(dlclose(loader) == 0);
}

void plugins() {
  for (char** path = arguments; *path; ++path) find<void()>(open_library(*path), "plugin_launch")();
}

void deep_plugin() { find<void()>(open_library(arguments[0], RTLD_DEEPBIND), "plugin_launch")(); }

void plugin_look_up() { find<void()>(open_library(arguments[0]), "plugin_finish_by_look_up")(); }

void look_ups() {
  const auto try_one = [](const char* what, void* library, const char* name) {
    const bool found = dlsym(library, name);
    const char* const error = dlerror();
    const bool is_named = error && std::strstr(error, name);
    std::printf("%s: %d %d %d\n", what, found, is_named, dlerror() != nullptr);
  };
  try_one("default", RTLD_DEFAULT, "puts");
  try_one("next", RTLD_NEXT, "puts");
  try_one("absent", RTLD_DEFAULT, "no_such_symbol");
  try_one("default with no loader", RTLD_DEFAULT, "clFinish");
  try_one("next with no loader", RTLD_NEXT, "clFinish");
  try_one("program with no loader", open_library(nullptr), "clFinish");
  try_one("libc", open_library("libc.so.6"), "clFinish");
  void* const plugin = open_library(arguments[0]);
  const auto finds = find<bool(const char*)>(plugin, "plugin_finds");
  show("plugin finds itself", finds("plugin_launch"));
  show("plugin finds its loader", finds("clFinish"));
  try_one("plugin stays private", RTLD_DEFAULT, "plugin_launch");
  try_one("loader stays private", RTLD_DEFAULT, "clFinish");
  try_one("through the plugin", plugin, "clFinish");
  show("parent", getppid() > 0);
}

// Only the shim defines the symbol, and it has nothing to forward to.
void no_loader() {
  void* const shim = open_library(arguments[0], RTLD_NOLOAD);
  const auto libc_dlsym =
      reinterpret_cast<decltype(&dlsym)>(dlvsym(RTLD_NEXT, "dlsym", clprof::shim::processor::kOldestGlibc));
  show("finish", reinterpret_cast<decltype(&clFinish)>(libc_dlsym(shim, "clFinish"))(nullptr));
}

void count_threads() {
  DIR* const tasks = opendir("/proc/self/task");
  long count = 0;
  while (const dirent* entry = readdir(tasks)) count += entry->d_name[0] != '.';
  closedir(tasks);
  show("threads", count);
}

}  // namespace

int main(int, char** argv) {
  return run_scenario(argv, {SCENARIO(loaders), SCENARIO(global_loader), SCENARIO(closed_loader),
                             SCENARIO(plugins), SCENARIO(deep_plugin), SCENARIO(plugin_look_up),
                             SCENARIO(look_ups), SCENARIO(no_loader), SCENARIO(count_threads)});
}
