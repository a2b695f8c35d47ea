#pragma once

#include "model/start_order.hpp"
#include "support/output_file.hpp"

namespace clprof::parquet_tool {

// Gathers commands, and writes them as the CSV's rows, but with times since the Unix epoch.
class Rows final : public model::Visitor {
 public:
  void command(const model::Command& command) override;
  // Call once.
  void write(OutputFile& out);

 private:
  model::StartOrder order_;
};

}  // namespace clprof::parquet_tool
