#include "export/exporter.hpp"

#include "analysis/completeness.hpp"

namespace clprof::exports {

std::span<const Format> formats() {
  static const Format kFormats[] = {
      {"csv", {".csv"}, create_csv, false, true},
      {"nvvp", {".nvvp", ".nvprof"}, create_nvvp},
      {"perfetto", {".pftrace"}, create_perfetto},
      {"chrome", {".json"}, create_chrome},
      {"compute-profile", {".log"}, create_compute_profile},
      {"folded", {".folded"}, create_folded, true},
      {"pstats", {".prof"}, create_pstats, true},
      {"parquet", {".parquet"}, nullptr, false, true},  // it may be a folder of files
      {"batches", {}, create_batches, false, true},
  };
  return kFormats;
}

Notices feed(model::Trace& trace, Exporter& exporter) {
  analysis::Completeness completeness(trace);
  trace.read({&exporter, &completeness});
  return joined(completeness.notices_with_verdict(), exporter.finish());
}

Notices convert(model::Trace& trace, const Format& format, const Options& options, OutputFile& out) {
  const std::unique_ptr<Exporter> exporter = format.create(trace.model(), out, options);
  if (options.shows_critical_path) add_critical_path(trace, *exporter);
  Notices notices = feed(trace, *exporter);
  out.commit();
  return notices;
}

}  // namespace clprof::exports
