// Numbered fields: a varint key, `number << 1 | is_bytes`, then a varint or sized bytes. Zeros are left out.
#pragma once

#include <algorithm>
#include <string>
#include <type_traits>

#include "log/format.hpp"
#include "log/records.hpp"
#include "log/varint.hpp"

namespace clprof::log {

template <class Field>
inline constexpr bool kIsText = std::is_same_v<std::remove_cvref_t<Field>, std::string_view>;

// Passes each field that is set to `emit(key, number, text)`. Text is cut so that a record fits a chunk.
template <class Record>
void each_set_field(Record& record, auto&& emit) {
  record.fields([&](unsigned number, const auto& field) {
    if constexpr (kIsText<decltype(field)>) {
      const std::string_view text = field.substr(0, kMaxStringPiece);
      if (!text.empty()) emit(number << 1 | 1, text.size(), text);
    } else if constexpr (std::is_signed_v<std::remove_cvref_t<decltype(field)>>) {
      if (field != 0) emit(number << 1, zigzag(static_cast<uint64_t>(field), 0), std::string_view());
    } else if (const auto value = static_cast<uint64_t>(field); value != 0) {
      emit(number << 1, value, std::string_view());
    }
  });
}

constexpr size_t varint_size(uint64_t value) { return (std::bit_width(value | 1) + 6) / 7; }

template <class Record>
size_t fields_size(Record& record) {
  size_t size = 0;
  each_set_field(record, [&](uint64_t key, uint64_t value, std::string_view text) {
    size += varint_size(key) + varint_size(value) + text.size();
  });
  return size;
}

template <class Record>
uint8_t* put_fields(uint8_t* out, Record& record) {
  each_set_field(record, [&](uint64_t key, uint64_t value, std::string_view text) {
    out = std::copy(text.begin(), text.end(), put_varint(put_varint(out, key), value));
  });
  return out;
}

// The same bytes for records with the same fields.
template <class Record>
std::string encoded_fields(Record record) {
  std::string bytes(fields_size(record), '\0');
  put_fields(reinterpret_cast<uint8_t*>(bytes.data()), record);
  return bytes;
}

// Fields that this version does not know are skipped. Text points into `body`.
template <class Record>
Record read_fields(std::string_view body) {
  Record record;
  for (ByteReader in(body); !in.empty();) {
    const uint64_t key = in.varint();
    const bool is_text = key & 1;
    const std::string_view text = is_text ? in.sized_bytes() : std::string_view();
    const uint64_t value = is_text ? 0 : in.varint();
    record.fields([&](unsigned number, auto& field) {
      using Field = std::remove_reference_t<decltype(field)>;
      if (number != key >> 1) return;
      if constexpr (kIsText<Field>) {
        field = text;
      } else {
        field = static_cast<Field>(std::is_signed_v<Field> ? unzigzag(value, 0) : value);
      }
    });
  }
  return record;
}

}  // namespace clprof::log
