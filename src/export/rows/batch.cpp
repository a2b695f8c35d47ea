#include "export/rows/batch.hpp"

namespace clprof::exports {

void BatchStream::begin(const std::vector<Heading>& headings) {
  std::string bytes = number(headings.size());
  for (const auto& [name, is_text] : headings) bytes += text(name) + number(is_text);
  write_(bytes);
}

void BatchStream::add(const Batch& batch) {
  std::string bytes = number(batch.rows()) + number(batch.texts.size());
  for (const std::string& each : batch.texts) bytes += text(each);
  write_(bytes);
  for (const std::vector<int64_t>& cells : batch.columns)
    write_({reinterpret_cast<const char*>(cells.data()), cells.size() * sizeof(int64_t)});
}

}  // namespace clprof::exports
