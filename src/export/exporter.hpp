#pragma once

#include <span>

#include "support/output_file.hpp"
#include "trace/trace.hpp"

namespace clprof::exports {

// Visits a run, then finishes its file.
class Exporter : public trace::Visitor {
 public:
  // Returns notices for the user, such as what the format could not hold.
  virtual std::vector<std::string> finish() = 0;
};

struct Format {
  const char* name;
  std::vector<std::string_view> extensions;
  std::unique_ptr<Exporter> (*create)(const trace::Model& model, OutputFile& out);
};

std::span<const Format> formats();

std::unique_ptr<Exporter> create_csv(const trace::Model& model, OutputFile& out);
std::unique_ptr<Exporter> create_nvvp(const trace::Model& model, OutputFile& out);
std::unique_ptr<Exporter> create_folded(const trace::Model& model, OutputFile& out);
std::unique_ptr<Exporter> create_pstats(const trace::Model& model, OutputFile& out);

}  // namespace clprof::exports
