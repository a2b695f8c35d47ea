#pragma once

#include "arguments/command.hpp"
#include "model/trace.hpp"

namespace clprof::cli {

inline constexpr const char* kKindWords =
    "kernel, copy, copy_h2d, copy_d2h, copy_d2d, copy_h2h, copy_p2p, fill, map, unmap, migrate, marker, "
    "other";

// The arguments that all reading commands share: what to read, and the filters.
class InputFlags {
 public:
  void declare(
      Arguments& arguments,
      const std::string& help =
          "Logs; files of torch.profiler, Nsight Systems, nvprof or COMPUTE_PROFILE; or folders of them. "
          "Default: the newest run in the current folder",
      const std::string& name = "INPUT");
  void declare_filters(Arguments& arguments);

  const std::vector<std::string>& given() const { return inputs_; }
  std::vector<std::string> skipped() const;
  // The same filters, on one of them.
  InputFlags only(const std::string& input) const;

  // These throw UsageError and Error.
  model::Filter filter() const;
  std::vector<std::string> paths() const;
  model::Trace open() const;
  model::Trace open(const std::vector<std::string>& paths) const;

 private:
  std::vector<std::string> inputs_, names_, modules_, kinds_, devices_, ranks_, skipped_;
  std::string from_, until_;
  bool by_launch_ = false;
  mutable bool has_opened_ = false;
};

}  // namespace clprof::cli
