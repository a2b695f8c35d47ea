#pragma once

#include <sys/types.h>

#include "export/rows/table.hpp"
#include "support/output_file.hpp"

namespace clprof::exports {

// clprof-parquet, a script on pyarrow (src/python/clprof/_parquet.py), so that clprof needs no Arrow.
//
// It reads a path and a BatchStream for each file. It answers with a line at its start and after each file:
// an empty one, or what is wrong.
class ParquetWriter {
 public:
  // Throws Error if the program is missing, or cannot work.
  ParquetWriter();
  ~ParquetWriter();
  ParquetWriter(const ParquetWriter&) = delete;

  void write(TableRows& rows, OutputFile& out);

 private:
  void send(std::string_view bytes, const std::string& subject);
  void expect_answer(const std::string& subject);

  int socket_ = -1;
  pid_t child_ = 0;
};

}  // namespace clprof::exports
