#include "sampler/python/python_codes.hpp"

#include <algorithm>

#include "core/thread/site.hpp"
#include "python/names.hpp"

namespace clprof::shim::sampler {
namespace {

constexpr size_t kMostCodes = 1 << 13, kLongestText = 1 << 12, kLargestTable = 1 << 24;

template <class T = uintptr_t>
T field_in(const std::string& object, size_t offset) {
  T value{};
  if (offset + sizeof value <= object.size()) std::memcpy(&value, object.data() + offset, sizeof value);
  return value;
}

}  // namespace

void PythonCodes::begin_round() {
  ++round_;
  if (known_.size() > kMostCodes) known_.clear();
}

const PythonCodes::Known* PythonCodes::find(uintptr_t address) {
  const uint32_t deaths = Python::deaths_of_code_at(address);
  const auto entry = known_.find(address);
  Known* const known = entry != known_.end() && entry->second.deaths == deaths ? &entry->second : nullptr;
  if (known && known->function) return known;
  if (known && known->round == round_) return nullptr;

  std::optional<Code> code = read(address);
  if (!code || Python::deaths_of_code_at(address) != deaths) return nullptr;
  if (!known || known->code != *code) {
    known_[address] = {std::move(*code), deaths, round_};
    return nullptr;
  }
  known->function = intern_python_name(code->function);
  known->file = intern_python_name(code->file);
  return known;
}

std::optional<Code> PythonCodes::read(uintptr_t address) const {
  const PythonLayout& offsets = python_.layout();
  const std::string object =
      memory_.bytes(address, std::max(offsets.code_instructions, layout_.code_lines + sizeof(Object)));
  const bool is_alive = field_in<uint32_t>(object, 0) != 0;
  if (!is_alive || field_in(object, kObjectType) != python_.interpreter().code_type) return std::nullopt;
  const Object lines = field_in(object, layout_.code_lines);
  const size_t lines_size = memory_.copy(lines + kTupleSize);
  if (lines_size > kLargestTable) return std::nullopt;

  const int first_line = field_in<int>(object, offsets.code_first_line);
  const size_t qualified = offsets.code_qualified_name;
  Code code{.function = function_name(text_at(field_in(object, offsets.code_name)),
                                      qualified != 0 ? text_at(field_in(object, qualified)) : ""),
            .file = text_at(field_in(object, offsets.code_file)),
            .first_line = first_line,
            .lines = {layout_.minor, memory_.bytes(lines + kBytesData, lines_size), first_line}};
  if (layout_.minor < 11) return code;
  code.first_traceable = field_in<uint16_t>(object, offsets.code_first_traceable) * kInstructionSize;
  code.size = int64_t{field_in<uint32_t>(object, kTupleSize)} * kInstructionSize;
  return code;
}

std::string PythonCodes::text_at(uintptr_t string) const {
  const PythonLayout& offsets = python_.layout();
  const std::string head = memory_.bytes(string, offsets.ascii_size);
  const StringForm form(field_in<uint8_t>(head, kStringState));
  if (!form.is_readable) return "?";
  const size_t length = std::min(field_in(head, kStringLength), kLongestText);
  return form.as_utf8(memory_.bytes(string + form.letters_at(offsets), length * form.width));
}

}  // namespace clprof::shim::sampler
