#pragma once

#include <span>

#include "export/tables/csv_style.hpp"
#include "model/trace.hpp"
#include "support/output_file.hpp"

namespace clprof::exports {

// Visits a run, then finishes its file.
class Exporter : public trace::Visitor {
 public:
  // Returns notices for the user, such as what the format could not hold.
  virtual std::vector<std::string> finish() = 0;
};

// What the user chose. Each format reads its own part.
struct Options {
  CsvStyle csv;
};

struct Format {
  const char* name;
  std::vector<std::string_view> extensions;
  std::unique_ptr<Exporter> (*create)(const trace::Model& model, OutputFile& out, const Options& options);
};

std::span<const Format> formats();

std::unique_ptr<Exporter> create_csv(const trace::Model& model, OutputFile& out, const Options& options);
std::unique_ptr<Exporter> create_nvvp(const trace::Model& model, OutputFile& out, const Options& options);
std::unique_ptr<Exporter> create_perfetto(const trace::Model& model, OutputFile& out, const Options& options);
std::unique_ptr<Exporter> create_chrome(const trace::Model& model, OutputFile& out, const Options& options);
std::unique_ptr<Exporter> create_folded(const trace::Model& model, OutputFile& out, const Options& options);
std::unique_ptr<Exporter> create_pstats(const trace::Model& model, OutputFile& out, const Options& options);
std::unique_ptr<Exporter> create_compute_profile(const trace::Model& model, OutputFile& out,
                                                 const Options& options);

}  // namespace clprof::exports
