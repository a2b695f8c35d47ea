#include "settings/cupti_search.hpp"

#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace clprof::settings {
namespace {

using Origin = CuptiCandidate::Origin;

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value ? value : "";
}

// /prefix/bin/program gives /prefix.
std::string prefix_of(const std::string& program) {
  const size_t bin = program.rfind("/bin/");
  return bin == std::string::npos ? "" : program.substr(0, bin);
}

std::vector<std::string> folders_in(const char* name) {
  const std::string list = variable(name);
  std::vector<std::string> folders;
  for (size_t from = 0, to = 0; from < list.size(); from = to + 1) {
    to = std::min(list.find(':', from), list.size());
    folders.push_back(list.substr(from, to - from));
  }
  return folders;
}

std::string prefix_on_path(const std::string& program) {
  for (std::string file : folders_in("PATH")) {
    if (access(file.append("/").append(program).c_str(), X_OK) == 0) return prefix_of(file);
  }
  return {};
}

// Where `pip install --user` puts things.
std::string user_prefix() {
  const std::string chosen = variable("PYTHONUSERBASE"), home = variable("HOME");
  return !chosen.empty() || home.empty() ? chosen : home + "/.local";
}

class Candidates {
 public:
  void add(const std::string& path, Origin origin) {
    if (std::ranges::count(all, path, &CuptiCandidate::path) == 0) all.push_back({path, origin});
  }

  // The newest first.
  void add_below(const std::string& root, const std::string& folders, Origin origin) {
    if (root.empty()) return;
    std::string pattern;
    for (const char letter : root)
      pattern.append(std::string_view("*?[{\\").find(letter) != std::string::npos, '\\') += letter;
    glob_t found{};
    if (glob((pattern + "/" + folders + "/libcupti.so.*").c_str(), GLOB_BRACE, nullptr, &found) == 0) {
      for (size_t i = found.gl_pathc; i-- > 0;) add(found.gl_pathv[i], origin);
    }
    globfree(&found);
  }

  std::vector<CuptiCandidate> all;
};

}  // namespace

std::vector<CuptiCandidate> cupti_candidates(const std::string& setting,
                                             const std::vector<std::string>& loaded_files,
                                             const std::string& program) {
  if (setting == kNoCupti) return {};
  Candidates candidates;
  // Wheels rename the libraries that they bundle, as in libcupti-1a2b3c.so.12.
  for (const std::string& file : loaded_files) {
    const std::string_view name = file_name(file);
    if (name.starts_with("libcupti.so") || name.starts_with("libcupti-"))
      candidates.add(file, Origin::loaded);
  }
  if (!setting.empty()) candidates.add(setting, Origin::setting);

  const std::string in_packages = "nvidia/{cuda_cupti,cu[0-9]*}/lib";
  std::string last_packages;
  for (const std::string& file : loaded_files) {
    const size_t at = file.rfind("-packages/");
    if (at == std::string::npos || file.substr(0, at) == last_packages) continue;
    last_packages = file.substr(0, at);
    candidates.add_below(last_packages + "-packages", in_packages, Origin::python);
  }
  for (const std::string& folder : folders_in("PYTHONPATH"))
    candidates.add_below(folder, in_packages, Origin::python);
  const std::string in_prefix = "{lib,lib64,local/lib}/python3*/{site,dist}-packages/" + in_packages;
  const bool is_systems_python = prefix_of(program) == "/usr" && file_name(program).starts_with("python");
  if (is_systems_python) candidates.add_below(user_prefix(), in_prefix, Origin::python);
  for (const std::string& prefix : {prefix_of(program), variable("VIRTUAL_ENV"), variable("CONDA_PREFIX")})
    candidates.add_below(prefix, "{" + in_prefix + ",lib}", Origin::python);
  if (file_name(program).starts_with("python"))
    candidates.add_below(user_prefix(), in_prefix, Origin::python);
  for (const std::string& toolkit : {variable("CUDA_HOME"), variable("CUDA_PATH"), prefix_on_path("nvcc"),
                                     std::string("/usr/local/cuda"), std::string("/opt/cuda")}) {
    candidates.add_below(toolkit, "{lib,lib64,targets/*-linux/lib,extras/CUPTI/lib64}", Origin::toolkit);
  }
  for (const char* name : {"libcupti.so.13", "libcupti.so.12", "libcupti.so.11.8"})
    candidates.add(name, Origin::system);
  return candidates.all;
}

bool is_foreign_injection(std::string_view value) {
  return !value.empty() && file_name(value) != "libclprof.so";
}

}  // namespace clprof::settings
