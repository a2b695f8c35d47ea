// A library that brings its own loader, as a Python module does.
#include <dlfcn.h>

#include "program.hpp"

extern "C" void plugin_launch() {
  const Device device;
  device.launch(5);
  device.finish();
}

// The answer depends on who asks: this library is not in the global scope.
extern "C" bool plugin_finds(const char* name) { return dlsym(RTLD_DEFAULT, name) != nullptr; }

extern "C" void plugin_finish_by_look_up() {
  const Device device;
  device.launch(5);
  CL(reinterpret_cast<decltype(&clFinish)>(dlsym(RTLD_DEFAULT, "clFinish"))(device.queue));
}
