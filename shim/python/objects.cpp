#include "python/objects.hpp"

#include <array>
#include <cstring>

#include "core/basics/safe_memory.hpp"
#include "core/basics/utf8.hpp"

namespace clprof::shim {
namespace {

constexpr size_t kMostItems = 1 << 20, kLongestText = 1 << 16, kMostBases = 256;
constexpr uint64_t kHasManagedDictionary = 1 << 4, kIsString = 1 << 28, kIsDictionary = 1 << 29;

bool has_flag(Object object, uint64_t flag) {
  return read_safely(PythonObjects::type_of(object) + kTypeFlags) & flag;
}

template <class Word>
std::vector<Word> words_at(uintptr_t address, size_t count) {
  std::vector<Word> words(count);
  if (!copy_safely(words.data(), address, count * sizeof(Word))) words.clear();
  return words;
}

// Where a dictionary's entries are. Each ends with its key and its value.
struct Entries {
  uintptr_t address;
  size_t count, words;
};

Entries entries_before_3_11(uintptr_t keys) {
  const auto [references, slots, look_up, usable, count] = read_safely<std::array<uint64_t, 5>>(keys);
  const size_t index_size = slots <= INT8_MAX + 1 ? 1 : slots <= INT16_MAX + 1 ? 2 : 4;
  return {keys + 5 * sizeof(uint64_t) + slots * index_size, count, 3};
}

Entries entries_of(uintptr_t keys) {
  struct Header {
    uint64_t references;
    uint8_t log_of_slots, log_of_index_bytes, has_only_strings;
    uint64_t usable, count;
  };
  const auto header = read_safely<Header>(keys);
  return {keys + sizeof header + (uint64_t{1} << header.log_of_index_bytes % 64), header.count,
          header.has_only_strings ? 2U : 3U};
}

}  // namespace

Object PythonObjects::type_of(Object object) { return read_safely(object + kObjectType); }

std::string PythonObjects::name_of_type(Object type) {
  // In aligned pieces, which cannot run into a page that is not there.
  constexpr size_t kPiece = 64, kLongest = 1024;
  std::string name;
  for (uintptr_t at = read_safely(type + kTypeName); name.size() < kLongest; at = (at | (kPiece - 1)) + 1) {
    const size_t size = kPiece - at % kPiece;
    const std::vector<char> piece = words_at<char>(at, size);
    const size_t length = piece.empty() ? 0 : strnlen(piece.data(), size);
    name.append(piece.begin(), piece.begin() + length);
    if (length != size) break;
  }
  return name.substr(name.rfind('.') + 1);
}

bool PythonObjects::has_base_named(Object type, std::string_view name) const {
  const Object bases = read_safely(type + kTypeBases);
  const size_t count = std::min(read_safely(bases + kTupleSize), kMostBases);
  for (const Object base : words_at<Object>(bases + layout_.tuple_items, count)) {
    if (name_of_type(base) == name) return true;
  }
  return false;
}

std::string StringForm::as_utf8(std::string_view letters) const {
  std::string encoded;
  for (size_t at = 0; at < letters.size(); at += width) {
    uint32_t point = 0;
    std::memcpy(&point, &letters[at], width);
    append_utf8(encoded, point);
  }
  return encoded;
}

std::string PythonObjects::text(Object string) const {
  const StringForm form(read_safely<uint8_t>(string + kStringState));
  if (!form.is_readable || !has_flag(string, kIsString)) return {};
  const size_t length = std::min(read_safely(string + kStringLength), kLongestText);
  const auto letters = words_at<char>(string + form.letters_at(layout_), length * form.width);
  return form.as_utf8({letters.data(), letters.size()});
}

// The instances of a class may share their keys, and then each has only an array of values.
std::vector<PythonObjects::Item> PythonObjects::items(Object dictionary) const {
  if (!has_flag(dictionary, kIsDictionary)) return {};
  const auto [keys, own_values] = read_safely<std::array<uintptr_t, 2>>(dictionary + kDictionaryKeys);
  const auto [address, count, words] = layout_.minor < 11 ? entries_before_3_11(keys) : entries_of(keys);
  if (count > kMostItems) return {};
  const auto entries = words_at<Object>(address, count * words);
  const auto values = words_at<Object>(own_values + layout_.dictionary_values, own_values ? count : 0);
  if (entries.empty() || (own_values && values.empty())) return {};
  std::vector<Item> result;
  for (size_t i = 0; i < count; ++i) {
    const Item item{entries[(i + 1) * words - 2], own_values ? values[i] : entries[(i + 1) * words - 1]};
    if (item.key && item.value) result.push_back(item);
  }
  return result;
}

Object PythonObjects::attribute(Object instance, std::string_view name) const {
  const bool is_managed = layout_.minor >= 11 && has_flag(instance, kHasManagedDictionary);
  const auto offset =
      is_managed ? kManagedDictionary : read_safely<intptr_t>(type_of(instance) + kTypeDictionaryOffset);
  for (const Item& item : items(offset != 0 ? read_safely(instance + offset) : 0)) {
    if (read_safely(item.key + kStringLength) == name.size() && text(item.key) == name) return item.value;
  }
  return 0;
}

}  // namespace clprof::shim
