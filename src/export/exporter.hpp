#pragma once

#include <span>

#include "export/rows/table.hpp"
#include "export/tables/csv_style.hpp"
#include "model/trace.hpp"
#include "support/notice.hpp"
#include "support/output_file.hpp"

namespace clprof::exports {

// Visits a run, then finishes its file.
class Exporter : public model::Visitor {
 public:
  // Returns notices for the user, such as what the format could not hold.
  virtual std::vector<std::string> finish() = 0;
};

// What the user chose. Each format reads its own part.
struct Options {
  CsvStyle csv;
  const Table* table = &tables().front();
  bool shows_host = false;  // the host's time in place of the device's
  bool shows_critical_path = false;
};

struct Format {
  const char* name;
  std::vector<std::string_view> extensions;
  std::unique_ptr<Exporter> (*create)(const model::Model& model, OutputFile& out, const Options& options);
  bool can_show_host = false;
  bool is_table = false;
};

std::span<const Format> formats();

// For a timeline, before it is fed. It reads the trace.
void add_critical_path(model::Trace& trace, Exporter& exporter);

// These read the trace once, and return all that the user should know about the inputs and the output.
Notices feed(model::Trace& trace, Exporter& exporter);
Notices convert(model::Trace& trace, const Format& format, const Options& options, OutputFile& out);

std::unique_ptr<Exporter> create_csv(const model::Model& model, OutputFile& out, const Options& options);
std::unique_ptr<Exporter> create_batches(const model::Model& model, OutputFile& out, const Options& options);
std::unique_ptr<Exporter> create_nvvp(const model::Model& model, OutputFile& out, const Options& options);
std::unique_ptr<Exporter> create_perfetto(const model::Model& model, OutputFile& out, const Options& options);
std::unique_ptr<Exporter> create_chrome(const model::Model& model, OutputFile& out, const Options& options);
std::unique_ptr<Exporter> create_folded(const model::Model& model, OutputFile& out, const Options& options);
std::unique_ptr<Exporter> create_pstats(const model::Model& model, OutputFile& out, const Options& options);
std::unique_ptr<Exporter> create_compute_profile(const model::Model& model, OutputFile& out,
                                                 const Options& options);

}  // namespace clprof::exports
