#include "export/tables/csv_text.hpp"

#include "support/text.hpp"

namespace clprof::exports {

std::string csv_field(std::string_view text) {
  std::string field = valid_utf8(text);
  const size_t first = field.find_first_not_of(' ');
  if (first != std::string::npos && std::string_view("=+-@\t\r\n").find(field[first]) != std::string::npos) {
    field.insert(0, "'");
  }
  // Spreadsheets also split at semicolons and tabs, unless they are quoted.
  if (field.find_first_of(",\"\r\n;\t") == std::string::npos) return field;
  std::string quoted = "\"";
  for (const char letter : field) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted += '"';
}

}  // namespace clprof::exports
