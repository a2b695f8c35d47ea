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

// Clang writes no address index, and then each unit has to be asked.
Dwarf_Die* unit_at(Dwfl_Module* module, Dwarf_Addr address, Dwarf_Addr& bias) {
  Dwarf_Die* unit = dwfl_module_addrdie(module, address, &bias);
  if (unit && dwarf_haspc(unit, address - bias) > 0) return unit;
  for (unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &bias));) {
    if (dwarf_haspc(unit, address - bias) > 0) break;
  }
  return unit;
}

// The functions whose code holds the address, outermost first. A lambda's lies inside the entry of a function
// that does not hold it, so those are entered too.
bool find_functions(Dwarf_Die& parent, Dwarf_Addr address, std::vector<Dwarf_Die>& chain,
                    int depth_left = 200) {
  Dwarf_Die child;
  if (depth_left == 0 || dwarf_child(&parent, &child) != 0) return false;
  do {
    const int tag = dwarf_tag(&child);
    const bool holds = dwarf_haspc(&child, address) > 0;
    if (holds && (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)) chain.push_back(child);
    if (((holds || chain.empty()) && find_functions(child, address, chain, depth_left - 1)) || holds)
      return true;
  } while (dwarf_siblingof(&child, &child) == 0);
  return false;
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

struct Symbols::Handles {
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session{nullptr, dwfl_end};
  Dwfl_Module* module = nullptr;
  std::unique_ptr<FunctionSymbols> functions;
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
    std::vector<Dwarf_Die> chain;
    find_functions(*unit, address - bias, chain);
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
