#pragma once

#include "log/fields.hpp"
#include "log/read/log_reader.hpp"

namespace clprof::log {

// Adds definitions to a log whose process is gone. The log is whole after every write. Methods throw Error.
class Appendix {
 public:
  // The log must have definitions, and no damage.
  explicit Appendix(const LogReader& log);

  template <class Record>
  void add(const Record& record) {
    add(Record::kTag, encoded_fields(record));
  }
  void finish();

 private:
  void add(Tag tag, std::string_view fields);
  void commit();

  File file_;
  uint64_t file_id_;
  uint64_t slots_;
  uint64_t slot_;
  ChunkHeader header_;
  std::string waiting_;
};

}  // namespace clprof::log
