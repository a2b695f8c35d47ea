#include "export/exporter.hpp"

namespace clprof::exports {

std::span<const Format> formats() {
  static const Format kFormats[] = {
      {"csv", {".csv"}, create_csv},
      {"nvvp", {".nvvp", ".nvprof"}, create_nvvp},
      {"perfetto", {".pftrace"}, create_perfetto},
      {"chrome", {".json"}, create_chrome},
      {"compute-profile", {".log"}, create_compute_profile},
      {"folded", {".folded"}, create_folded},
      {"pstats", {".prof"}, create_pstats},
      {"parquet", {".parquet"}, nullptr},  // clprof-parquet writes it
  };
  return kFormats;
}

}  // namespace clprof::exports
