// What the parts of the page's data have in common: safe text, and a limit on size.
#pragma once

#include "results/views/table.hpp"

namespace clprof::report {

using results::Json;

// What the page leaves out to keep within its size, each as a sentence for the user.
using Omissions = std::vector<std::string>;

// Printable UTF-8, cut off if it is very long.
std::string text(std::string_view raw);
// A kernel's or function's name as a table shows it.
std::string short_name(const std::string& name);

// The fields of a row that are meant for the page, with their text made safe.
template <class Row>
Json page_row(const results::Table<Row>& table, const Row& row) {
  Json json = table.object(row, results::kPage);
  for (Json& value : json) {
    if (value.is_string()) value = text(value.get_ref<const std::string&>());
  }
  return json;
}

// JSON that is safe inside a <script> element, as it has no '<'.
std::string serialized(const Json& json);

// The first items of a list, as many as fit in a number of bytes.
class BoundedList {
 public:
  explicit BoundedList(size_t bytes) : room_(bytes) {}

  // After one item is refused, all are.
  bool add(Json item);
  bool is_full() const { return is_full_; }
  size_t size() const { return items_.size(); }
  Json take() { return std::move(items_); }

 private:
  Json items_ = Json::array();
  size_t room_;
  bool is_full_ = false;
};

}  // namespace clprof::report
