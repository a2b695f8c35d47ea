#pragma once

#include "model/start_order.hpp"
#include "support/output_file.hpp"

namespace clprof::parquet_tool {

// Gathers commands, and writes them as the CSV's rows, but with times since the Unix epoch.
class Rows final : public trace::Visitor {
 public:
  void command(const trace::Command& command) override;
  // Call once.
  void write(OutputFile& out);

 private:
  trace::StartOrder order_;
};

}  // namespace clprof::parquet_tool
