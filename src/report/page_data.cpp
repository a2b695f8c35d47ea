#include "report/page_data.hpp"

#include "support/text.hpp"
#include "symbols/names.hpp"

namespace clprof::report {
namespace {

constexpr size_t kLongestText = 2000;
constexpr size_t kLongestShortName = 200;

std::string cut(std::string_view raw, size_t bytes) {
  if (raw.size() <= bytes) return printable(raw);
  while (bytes > 0 && (raw[bytes] & 0xc0) == 0x80) --bytes;
  return printable(raw.substr(0, bytes)) + "…";
}

}  // namespace

std::string text(std::string_view raw) { return cut(raw, kLongestText); }

std::string short_name(const std::string& name) { return cut(symbols::shorten(name), kLongestShortName); }

std::string serialized(const Json& json) {
  std::string result;
  for (const char letter : json.dump(-1, ' ', false, Json::error_handler_t::replace)) {
    if (letter == '<') {
      result += "\\u003c";
    } else {
      result += letter;
    }
  }
  return result;
}

bool BoundedList::add(Json item) {
  const size_t size = serialized(item).size() + 1;
  is_full_ = is_full_ || size > room_;
  if (is_full_) return false;
  room_ -= size;
  items_.push_back(std::move(item));
  return true;
}

}  // namespace clprof::report
