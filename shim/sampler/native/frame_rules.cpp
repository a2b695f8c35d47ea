#include "sampler/native/frame_rules.hpp"

#include <algorithm>
#include <vector>

#include "core/processor/registers.hpp"

namespace clprof::shim::sampler {
namespace {

using Base = FrameRule::Base;
using Where = FrameRule::Saved::Where;

// A copy of part of a table. Past its end it gives zeros.
class Bytes {
 public:
  Bytes(std::string bytes, uintptr_t address) : bytes_(std::move(bytes)), address_(address) {}

  bool empty() const { return at_ >= bytes_.size(); }
  uintptr_t address() const { return address_ + at_; }

  template <class T = uint8_t>
  T fixed() {
    T value{};
    if (at_ + sizeof value <= bytes_.size()) std::memcpy(&value, &bytes_[at_], sizeof value);
    at_ += sizeof value;
    return value;
  }
  int64_t number(bool is_signed = false) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 63;) {
      const uint8_t byte = fixed();
      value |= uint64_t{byte & 0x7fU} << shift;
      shift += 7;
      if (byte & 0x80) continue;
      if (is_signed && byte & 0x40) value |= ~uint64_t{0} << shift;
      break;
    }
    return static_cast<int64_t>(value);
  }
  // In one of the forms DW_EH_PE_*.
  uintptr_t pointer(uint8_t form) {
    const uintptr_t origin = (form & 0x70) == 0x10 ? address() : 0;
    switch (form & 0x0f) {
      case 0x01: return origin + number();
      case 0x02: return origin + fixed<uint16_t>();
      case 0x03: return origin + fixed<uint32_t>();
      case 0x09: return origin + number(true);
      case 0x0a: return origin + fixed<int16_t>();
      case 0x0b: return origin + fixed<int32_t>();
      default: return origin + fixed<uint64_t>();
    }
  }
  // That follows its length.
  Bytes block() {
    const size_t size = std::min<size_t>(number(), bytes_.size());
    Bytes part(bytes_.substr(std::min(at_, bytes_.size()), size), address());
    at_ += size;
    return part;
  }

 private:
  std::string bytes_;
  uintptr_t address_;
  size_t at_ = 0;
};

Bytes entry_at(uintptr_t address, const OwnMemory& memory) {
  constexpr uint32_t kLargestEntry = 1 << 18;
  const auto size = memory.copy<uint32_t>(address);
  return {memory.bytes(address + sizeof size, size <= kLargestEntry ? size : 0), address + sizeof size};
}

// The address of the last entry whose function starts no later. Linkers write the index in one form only.
uintptr_t search_index(uintptr_t index, uintptr_t address, OwnMemory& memory) {
  constexpr uint32_t kUsualForm = 0x3b031b01;
  constexpr uintptr_t kCount = 8, kRows = 12, kRowSize = 8;
  memory.forget_pages();
  if (memory.get<uint32_t>(index) != kUsualForm) return 0;
  const auto cell = [&](size_t row, size_t column) {
    return index + memory.get<int32_t>(index + kRows + row * kRowSize + column * sizeof(int32_t));
  };
  size_t low = 0;
  for (size_t high = memory.get<uint32_t>(index + kCount); low < high;) {
    const size_t middle = (low + high) / 2;
    cell(middle, 0) <= address ? low = middle + 1 : high = middle;
  }
  return low != 0 ? cell(low - 1, 1) : 0;
}

// What the entries of many functions have in common.
struct Common {
  // Leaves `bytes` at the first instruction.
  explicit Common(Bytes& bytes) {
    bytes.fixed<uint32_t>();
    const uint8_t version = bytes.fixed();
    std::string letters;
    while (const char letter = bytes.fixed<char>()) letters += letter;
    code_unit = bytes.number();
    data_unit = static_cast<int32_t>(bytes.number(true));
    return_column = version == 1 ? bytes.fixed() : bytes.number();
    has_extras = letters.starts_with('z');
    if (!has_extras) return;
    Bytes extras = bytes.block();
    for (const char letter : letters) {
      if (letter == 'R') address_form = extras.fixed();
      if (letter == 'P') extras.pointer(extras.fixed());
      if (letter == 'L') extras.fixed();
      is_of_signal |= letter == 'S';
    }
  }

  uint64_t code_unit = 0;
  int32_t data_unit = 0;
  int64_t return_column = 0;
  uint8_t address_form = 0;
  bool has_extras = false;
  bool is_of_signal = false;
};

// Follows the instructions DW_CFA_*, for the three values that unwinding needs.
class Interpreter {
 public:
  Interpreter(const Common& common, uintptr_t start, uintptr_t wanted)
      : common_(common), location_(start), wanted_(wanted) {}

  FrameRule run(Bytes& first, Bytes& own) {
    while (!first.empty()) step(first);
    initial_ = rule_;
    while (!own.empty() && location_ <= wanted_) step(own);
    return is_lost_ ? FrameRule() : rule_;
  }

 private:
  static constexpr uint8_t kRegisterPlusOffset = 0x70, kDereference = 0x06;

  int32_t scaled(int64_t offset) const {
    return static_cast<int32_t>(static_cast<uint64_t>(offset) * common_.data_unit);
  }
  void advance(uint64_t units) { location_ += units * common_.code_unit; }
  void save(int64_t column, FrameRule::Saved place) {
    if (column == common_.return_column) rule_.return_address = place;
    if (column == processor::kFramePointerColumn) rule_.frame_pointer = place;
  }
  void restore(int64_t column) {
    save(column, column == common_.return_column ? initial_.return_address : initial_.frame_pointer);
  }
  void base_on(int64_t column) {
    rule_.base = column == processor::kStackPointerColumn   ? Base::stack_pointer
                 : column == processor::kFramePointerColumn ? Base::frame_pointer
                                                            : Base::unknown;
    rule_.frame_pointer_set_at = location_;
  }

  // Compilers write two kinds: for a function that aligns its stack, and for the stubs of the PLT.
  void base_on_expression(Bytes expression) {
    const int column = expression.fixed() - kRegisterPlusOffset;
    rule_.offset = static_cast<int32_t>(expression.number(true));
    const uint8_t next = expression.fixed();
    rule_.base = Base::unknown;
    if (column == processor::kFramePointerColumn && next == kDereference && expression.empty())
      rule_.base = Base::saved_at_frame_pointer;
    if (column == processor::kStackPointerColumn && next == kRegisterPlusOffset + common_.return_column)
      rule_.base = Base::stack_pointer;  // true of a stub, except while its function is first bound
  }
  void save_at_expression(int64_t column, Bytes expression) {
    const bool is_known = expression.fixed() == kRegisterPlusOffset + processor::kFramePointerColumn;
    const auto offset = static_cast<int32_t>(expression.number(true));
    save(column, {is_known && expression.empty() ? Where::at_frame_pointer : Where::nowhere, offset});
  }

  void step(Bytes& bytes) {
    const uint8_t code = bytes.fixed(), operand = code & 0x3f;
    switch (code >> 6) {
      case 1: return advance(operand);
      case 2: return save(operand, {Where::at_base, scaled(bytes.number())});
      case 3: return restore(operand);
      default: break;
    }
    switch (code) {
      case 0x00:          // nop
      case 0x2d: return;  // the return address is signed
      case 0x02: return advance(bytes.fixed());
      case 0x03: return advance(bytes.fixed<uint16_t>());
      case 0x04: return advance(bytes.fixed<uint32_t>());
      case 0x0a: return remembered_.push_back(rule_);
      case 0x0b:  // restore_state
        if (remembered_.empty()) return void(is_lost_ = true);
        rule_ = remembered_.back();
        return remembered_.pop_back();
      case 0x0e: return void(rule_.offset = static_cast<int32_t>(bytes.number()));
      case 0x0f: return base_on_expression(bytes.block());
      case 0x13: return void(rule_.offset = scaled(bytes.number(true)));
      case 0x2e: return void(bytes.number());  // the size of the arguments
      default: return step_with_column(code, bytes.number(), bytes);
    }
  }

  void step_with_column(uint8_t code, int64_t column, Bytes& bytes) {
    switch (code) {
      case 0x05:  // offset_extended, and its signed twin
      case 0x11: return save(column, {Where::at_base, scaled(bytes.number(code == 0x11))});
      case 0x06: return restore(column);
      case 0x07: return save(column, {Where::nowhere});
      case 0x08: return save(column, {Where::in_register});
      case 0x09:  // in another register, or a value that is worked out
      case 0x14:
      case 0x15: bytes.number(); return save(column, {Where::nowhere});
      case 0x16: bytes.block(); return save(column, {Where::nowhere});
      case 0x0c: rule_.offset = static_cast<int32_t>(bytes.number()); return base_on(column);
      case 0x0d: return base_on(column);
      case 0x10: return save_at_expression(column, bytes.block());
      case 0x12: rule_.offset = scaled(bytes.number(true)); return base_on(column);
      default: is_lost_ = true;
    }
  }

  const Common& common_;
  uintptr_t location_;
  const uintptr_t wanted_;
  FrameRule rule_, initial_;
  std::vector<FrameRule> remembered_;
  bool is_lost_ = false;
};

}  // namespace

std::optional<FrameRule> frame_rule_at(uintptr_t address, const LoadedLibrary& library, OwnMemory& memory) {
  const auto segments = library.segments();
  const auto index = std::ranges::find(segments, PT_GNU_EH_FRAME, &Elf64_Phdr::p_type);
  const uintptr_t entry =
      index != segments.end() ? search_index(library.map().bias + index->p_vaddr, address, memory) : 0;
  if (entry == 0) return std::nullopt;
  Bytes own = entry_at(entry, memory);
  const uintptr_t link = own.address();
  Bytes first = entry_at(link - own.fixed<uint32_t>(), memory);
  const Common common(first);
  const uintptr_t start = own.pointer(common.address_form);
  if (address - start >= own.pointer(common.address_form & 0x0f)) return std::nullopt;
  if (common.is_of_signal) return FrameRule();
  if (common.has_extras) own.block();
  return Interpreter(common, start, address).run(first, own);
}

}  // namespace clprof::shim::sampler
