#include "symbols/symbols.hpp"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>

#include "symbols/names.hpp"

namespace clprof::symbols {
namespace {

const char* text_attribute(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
}

uint32_t number_attribute(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr_integrate(&die, name, &attribute), &value);
  return static_cast<uint32_t>(value);
}

std::string function_name(Dwarf_Die& die) {
  const char* const symbol = text_attribute(die, DW_AT_linkage_name);
  const char* const name = symbol ? symbol : text_attribute(die, DW_AT_name);
  return name ? demangle(name) : "";
}

std::string full_path(Dwarf_Die& unit, const char* file) {
  const char* const folder = text_attribute(unit, DW_AT_comp_dir);
  return file ? (std::filesystem::path(folder ? folder : "") / file).lexically_normal().string() : "";
}

[[gnu::noreturn]] void throw_out_of_memory() { throw std::bad_alloc(); }

// Clang writes no address index, and then each unit has to be asked.
Dwarf_Die* unit_at(Dwfl_Module* module, Dwarf_Addr address, Dwarf_Addr& bias) {
  // libdw's own handler would exit, and leave a half-written output behind.
  if (Dwarf* const dwarf = dwfl_module_getdwarf(module, &bias))
    dwarf_new_oom_handler(dwarf, throw_out_of_memory);
  Dwarf_Die* unit = dwfl_module_addrdie(module, address, &bias);
  if (unit && dwarf_haspc(unit, address - bias) > 0) return unit;
  for (unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &bias));) {
    if (dwarf_haspc(unit, address - bias) > 0) break;
  }
  return unit;
}

// The time of a file's last change of status also moves when another is copied or renamed to its path.
bool is_untouched(const Binary& binary, const struct stat& status) {
  const auto in_ns = [](const timespec& time) {
    return time.tv_sec * uint64_t{1'000'000'000} + time.tv_nsec;
  };
  if (binary.seen_at != 0) return in_ns(status.st_ctim) <= binary.seen_at;
  return binary.file_size == static_cast<uint64_t>(status.st_size) &&
         binary.modified == in_ns(status.st_mtim);
}

}  // namespace

// libdw's own look-up reads every symbol for each address, and libtorch has half a million.
class FunctionSymbols {
 public:
  explicit FunctionSymbols(Dwfl_Module* module) {
    for (int index = dwfl_module_getsymtab(module) - 1; index > 0; --index) {
      GElf_Sym symbol{};
      GElf_Addr start = 0;
      const char* const name =
          dwfl_module_getsym_info(module, index, &symbol, &start, nullptr, nullptr, nullptr);
      if (name && symbol.st_size != 0 && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
        symbols_.push_back({start, symbol.st_size, name, GELF_ST_BIND(symbol.st_info) == STB_GLOBAL});
    }
    // Of several names for one function, the last is used.
    std::ranges::stable_sort(symbols_, {},
                             [](const Symbol& each) { return std::pair(each.start, each.is_global); });
  }

  std::string name_at(uint64_t address) const {
    auto found = std::ranges::upper_bound(symbols_, address, {}, &Symbol::start);
    if (found == symbols_.begin()) return {};
    --found;
    const std::string_view name = found->name;
    const std::string unversioned(name.substr(0, name.find('@')));
    return address - found->start < found->size ? demangle(unversioned) : "";
  }

 private:
  struct Symbol {
    uint64_t start;
    uint64_t size;
    const char* name;
    bool is_global;
  };
  std::vector<Symbol> symbols_;
};

// The functions of one compilation unit, by address. Searching the unit for each address would take time as
// the square of its inlined calls.
class UnitFunctions {
 public:
  explicit UnitFunctions(Dwarf_Die& unit) {
    gather(unit, kNone, 0);
    // Of two with the same code, the inner or else the first is found.
    std::ranges::sort(ranges_, {}, [&](const Range& each) {
      return std::tuple(each.low, ~each.high, functions_[each.function].depth, ~each.function);
    });
    for (size_t at = 1; at < ranges_.size(); ++at) ranges_[at].around = holder_from(at - 1, ranges_[at].low);
  }

  // Those whose code holds the address, outermost first. A lambda's entry lies in that of one that does not.
  std::vector<Dwarf_Die> at(Dwarf_Addr address) const {
    const size_t after = std::ranges::upper_bound(ranges_, address, {}, &Range::low) - ranges_.begin();
    const size_t range = holder_from(after - 1, address);
    std::vector<Dwarf_Die> chain;
    for (size_t index = range != kNone ? ranges_[range].function : kNone; index != kNone;
         index = functions_[index].parent) {
      chain.push_back(functions_[index].entry);
      if (dwarf_tag(&chain.back()) == DW_TAG_subprogram) break;
    }
    std::ranges::reverse(chain);
    return chain;
  }

 private:
  static constexpr size_t kNone = SIZE_MAX;
  struct Function {
    Dwarf_Die entry;
    size_t parent;
    int depth;
  };
  struct Range {
    Dwarf_Addr low, high;
    size_t function;
    size_t around = kNone;  // the last range before it that holds its start
  };

  void gather(Dwarf_Die& outer, size_t parent, int depth) {
    constexpr int kDeepest = 200;
    Dwarf_Die child;
    if (depth == kDeepest || dwarf_child(&outer, &child) != 0) return;
    do {
      const int tag = dwarf_tag(&child);
      const size_t index = functions_.size(), before = ranges_.size();
      if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) {
        Dwarf_Addr base = 0, low = 0, high = 0;
        // The linker leaves the code that it has discarded at address zero.
        for (ptrdiff_t next = 0; (next = dwarf_ranges(&child, next, &base, &low, &high)) > 0;) {
          if (low != 0 && low < high) ranges_.push_back({low, high, index});
        }
      }
      const bool has_code = ranges_.size() != before;
      if (has_code) functions_.push_back({child, parent, depth});
      gather(child, has_code ? index : parent, depth + 1);
    } while (dwarf_siblingof(&child, &child) == 0);
  }

  size_t holder_from(size_t range, Dwarf_Addr address) const {
    while (range != kNone && ranges_[range].high <= address) range = ranges_[range].around;
    return range;
  }

  std::vector<Function> functions_;
  std::vector<Range> ranges_;
};

struct Symbols::Handles {
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session{nullptr, dwfl_end};
  Dwfl_Module* module = nullptr;
  std::unique_ptr<FunctionSymbols> functions;
  std::map<const void*, UnitFunctions> units;
};

Symbols::Symbols(const Binary& binary)
    : identity_(fmt::format("{} {} {} {}", binary.file_size, binary.modified, binary.build_id, binary.path)),
      handles_(std::make_unique<Handles>()) {
  unsetenv("DEBUGINFOD_URLS");  // or libdw would go to the network
  static const Dwfl_Callbacks kCallbacks{.find_elf = dwfl_build_id_find_elf,
                                         .find_debuginfo = dwfl_standard_find_debuginfo};
  struct stat status {};
  if (stat(binary.path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
    problem_ = "is gone";
    return;
  }
  handles_->session.reset(dwfl_begin(&kCallbacks));
  Dwfl* const session = handles_->session.get();
  Dwfl_Module* const module = dwfl_report_elf(session, "", binary.path.c_str(), -1, 0, true);
  dwfl_report_end(session, nullptr, nullptr);

  const unsigned char* id = nullptr;
  GElf_Addr ignored = 0;
  const int id_size =
      module && dwfl_module_getelf(module, &ignored) ? dwfl_module_build_id(module, &id, &ignored) : 0;
  const bool is_same =
      binary.build_id.empty()
          ? is_untouched(binary, status)
          : binary.build_id == std::string_view(reinterpret_cast<const char*>(id), std::max(id_size, 0));
  if (module && is_same) {
    handles_->module = module;
    handles_->functions = std::make_unique<FunctionSymbols>(module);
  } else {
    problem_ = "has changed since the run";
  }
}

Symbols::~Symbols() = default;

// A job's ranks run the same binaries, whose debug information is too slow to read again for each log.
std::vector<Symbols::Place> Symbols::at(uint64_t address) const {
  static std::map<std::string, std::map<uint64_t, std::vector<Place>>> known;
  if (!handles_->module) return {};
  const auto [entry, is_new] = known[identity_].try_emplace(address);
  if (is_new) entry->second = look_up(address);
  return entry->second;
}

std::vector<Symbols::Place> Symbols::look_up(uint64_t address) const {
  Dwfl_Module* const module = handles_->module;
  std::vector<Place> places{{handles_->functions->name_at(address)}};

  Dwarf_Addr bias = 0;
  if (Dwarf_Die* const unit = unit_at(module, address, bias)) {
    std::vector<Dwarf_Die> chain =
        handles_->units.try_emplace(unit->addr, *unit).first->second.at(address - bias);
    Dwarf_Files* files = nullptr;
    dwarf_getsrcfiles(unit, &files, nullptr);
    for (size_t i = 0; i < chain.size(); ++i) {
      if (i != 0) {  // an inlined function says where its caller called it
        places.back().file = full_path(
            *unit, dwarf_filesrc(files, number_attribute(chain[i], DW_AT_call_file), nullptr, nullptr));
        places.back().line = number_attribute(chain[i], DW_AT_call_line);
        places.emplace_back();
      }
      if (places.back().function.empty()) places.back().function = function_name(chain[i]);
      places.back().first_line = number_attribute(chain[i], DW_AT_decl_line);
    }
    Dwarf_Line* const row = dwarf_getsrc_die(unit, address - bias);
    if (int line = 0; row && dwarf_lineno(row, &line) == 0) {
      places.back().file = full_path(*unit, dwarf_linesrc(row, nullptr, nullptr));
      places.back().line = line;
    }
  }
  if (places.size() == 1 && places[0].function.empty() && places[0].line == 0) return {};
  return places;
}

}  // namespace clprof::symbols
