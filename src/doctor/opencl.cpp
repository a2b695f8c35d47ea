#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_ext.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "doctor/checkup.hpp"
#include "doctor/child.hpp"

namespace clprof::doctor {
namespace {

namespace fs = std::filesystem;

constexpr const char* kNvidiaDriver = "libnvidia-opencl.so.1";
constexpr const char* kInstallDriver =
    "install the GPU maker's OpenCL driver, or pocl-opencl-icd to run on the processor";

struct Vendor {
  std::string source;
  std::string library;
};

// The other loaders never look at this variable.
bool supports_layers(const std::string& loader) {
  std::ostringstream bytes;
  bytes << std::ifstream(loader, std::ios::binary).rdbuf();
  return bytes.str().find("OPENCL_LAYERS") != std::string::npos;
}

// The first is the one that programs get. Returns it, or nothing.
std::string examine_loaders(Checkup& checkup) {
  const std::string name = "libOpenCL.so.1", topic = "OpenCL loader";
  const Answer found = ask_child(checkup.time_limit, [&](const Say& say) { say(Library(name).path()); });
  if (!found.failure.empty()) {
    checkup.problem(topic, found.failure, "install ocl-icd-libopencl1; PyOpenCL's wheel brings its own");
    return {};
  }
  const std::string& used = found.lines.front();
  if (supports_layers(used)) {
    checkup.ok(topic, used + ", with layers");
    return used;
  }
  std::string mend = "install ocl-icd-libopencl1 2.3 or later, and put its folder first in LD_LIBRARY_PATH";
  for (const char* folder :
       {"/usr/lib", "/usr/lib64", "/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu"}) {
    if (supports_layers(fs::path(folder) / name))
      mend = fmt::format("the loader in {} has layers: put that folder first in LD_LIBRARY_PATH", folder);
  }
  checkup.note(topic, used + ", without layers: calls through RTLD_DEEPBIND or dlvsym are not seen", mend);
  return used;
}

Vendor read_vendor_file(const fs::path& file) {
  std::string library;
  std::error_code ignored;
  if (std::ifstream stream; fs::is_regular_file(file, ignored)) {
    stream.open(file);
    std::getline(stream, library);
  }
  library.erase(library.find_last_not_of(" \t\r") + 1);
  return {file, library};
}

// As ocl-icd reads it, OCL_ICD_VENDORS is a folder, a vendor file or a driver.
std::vector<Vendor> vendors_in(const fs::path& place, const fs::path& default_folder) {
  std::vector<Vendor> vendors;
  std::error_code ignored;
  if (place == default_folder || fs::is_directory(place, ignored)) {
    for (const fs::directory_entry& entry : fs::directory_iterator(place, ignored)) {
      if (entry.path().extension() == ".icd") vendors.push_back(read_vendor_file(entry.path()));
    }
    std::ranges::sort(vendors, {}, &Vendor::source);
  } else if (place.extension() == ".icd") {
    const bool is_in_default = !place.has_parent_path() && fs::exists(default_folder / place, ignored);
    vendors.push_back(read_vendor_file(is_in_default ? default_folder / place : place));
  } else {
    vendors.push_back({"OCL_ICD_VENDORS", place});
  }
  std::istringstream extra(variable_or("OCL_ICD_FILENAMES"));
  for (std::string library; std::getline(extra, library, ':');)
    vendors.push_back({"OCL_ICD_FILENAMES", library});
  return vendors;
}

Answer load_driver(const Checkup& checkup, const std::string& library) {
  return ask_child(checkup.time_limit, [&](const Say& say) {
    if (library.empty()) throw Error("it names no driver");
    const Library driver(library);
    driver.function<void*(const char*)>("clGetExtensionFunctionAddress");
    say(driver.path());
  });
}

void examine_vendors(Checkup& checkup) {
  const std::string topic = "OpenCL driver";
  const std::string default_folder = variable_or("OPENCL_VENDOR_PATH", "/etc/OpenCL/vendors");
  const std::string place = variable_or("OCL_ICD_VENDORS", default_folder);
  const std::vector<Vendor> vendors = vendors_in(place, default_folder);
  if (vendors.empty()) checkup.problem(topic, "no vendor file in " + place, kInstallDriver);
  for (const Vendor& vendor : vendors) {
    if (const Answer loaded = load_driver(checkup, vendor.library); loaded.failure.empty()) {
      checkup.ok(topic, fmt::format("{}: {}", vendor.source, loaded.lines.front()));
    } else {
      checkup.problem(topic, fmt::format("{}: {}", vendor.source, loaded.failure),
                      "install that driver again, or remove " + vendor.source);
    }
  }

  const auto is_nvidia = [](const Vendor& vendor) {
    return vendor.library.find("libnvidia-opencl") != std::string::npos;
  };
  if (std::ranges::any_of(vendors, is_nvidia)) return;
  if (const Answer loaded = load_driver(checkup, kNvidiaDriver); loaded.failure.empty()) {
    checkup.problem(topic, loaded.lines.front() + " is installed, but no vendor file names it",
                    fmt::format("write {} in {}/nvidia.icd, or in DIR/nvidia.icd with OCL_ICD_VENDORS=DIR",
                                kNvidiaDriver, default_folder));
  }
}

template <class Getter, class Handle>
std::string text_of(Getter* getter, Handle handle, cl_uint what) {
  char text[1024] = {};
  return getter(handle, what, sizeof text - 1, text, nullptr) == CL_SUCCESS ? text : "?";
}

// Says a platform and a device in turn. The device is empty for a platform that has none.
void list_devices(const Library& loader, const Say& say) {
  constexpr cl_uint kMost = 64;
  const auto platform_info = loader.function<decltype(clGetPlatformInfo)>("clGetPlatformInfo");
  const auto device_info = loader.function<decltype(clGetDeviceInfo)>("clGetDeviceInfo");
  cl_platform_id platforms[kMost] = {};
  loader.function<decltype(clGetPlatformIDs)>("clGetPlatformIDs")(kMost, platforms, nullptr);
  for (cl_platform_id platform : platforms) {
    if (!platform) break;
    const std::string name = text_of(platform_info, platform, CL_PLATFORM_NAME);
    cl_device_id devices[kMost] = {};
    loader.function<decltype(clGetDeviceIDs)>("clGetDeviceIDs")(platform, CL_DEVICE_TYPE_ALL, kMost, devices,
                                                                nullptr);
    if (!devices[0]) say(name), say("");
    for (cl_device_id device : devices) {
      if (!device) break;
      say(name);
      say(fmt::format("{}, driver {}", text_of(device_info, device, CL_DEVICE_NAME),
                      text_of(device_info, device, CL_DRIVER_VERSION)));
    }
  }
}

bool examine_devices(Checkup& checkup, const std::string& loader) {
  const std::string topic = "OpenCL device";
  const Answer found =
      ask_child(checkup.time_limit, [&](const Say& say) { list_devices(Library(loader), say); });
  bool has_device = false;
  for (size_t i = 0; i + 1 < found.lines.size(); i += 2) {
    const std::string &platform = found.lines[i], &device = found.lines[i + 1];
    if (device.empty()) {
      checkup.note(topic, platform + ": none", "check that this user may open the device's files in /dev");
    } else {
      checkup.ok(topic, fmt::format("{}: {}", platform, device));
      has_device = true;
    }
  }
  if (!found.failure.empty()) {
    checkup.problem(topic, "while listing them: " + found.failure,
                    "set OCL_ICD_VENDORS to a folder with only the vendor files that work");
  } else if (found.lines.empty()) {
    checkup.problem(topic, "the loader finds no platform", kInstallDriver);
  }
  return has_device && found.failure.empty();
}

}  // namespace

bool examine_opencl(Checkup& checkup) {
  const std::string loader = examine_loaders(checkup);
  examine_vendors(checkup);
  return !loader.empty() && examine_devices(checkup, loader);
}

}  // namespace clprof::doctor
