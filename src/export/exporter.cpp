#include "export/exporter.hpp"

namespace clprof::exports {

std::span<const Format> formats() {
  static const Format kFormats[] = {
      {"csv", {".csv"}, create_csv},
      {"nvvp", {".nvvp", ".nvprof"}, create_nvvp},
  };
  return kFormats;
}

}  // namespace clprof::exports
