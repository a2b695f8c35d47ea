#include "symbols/names.hpp"

#include <cxxabi.h>

#include <cctype>
#include <memory>
#include <regex>
#include <unordered_map>

#include "support/cut_apart.hpp"
#include "support/text.hpp"

#if CLPROF_HAS_LIBIBERTY
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <csetjmp>
#endif

namespace clprof::symbols {
namespace {

#if CLPROF_HAS_LIBIBERTY

// The demangler recurses and allocates on the stack, in proportion to the symbol.
constexpr size_t kLongestSymbol = 16 * 1024;
constexpr size_t kLongestName = 1024 * 1024;

struct Output {
  std::string name;
  std::jmp_buf too_long;
};

// Substitutions let a short symbol stand for an enormous name, and a jump is the only way to stop.
bool demangle_into(const char* symbol, Output& output) {
  if (setjmp(output.too_long) != 0) return false;
  const auto append = [](const char* piece, size_t size, void* opaque) {
    auto& out = *static_cast<Output*>(opaque);
    if (out.name.append(piece, size).size() > kLongestName) std::longjmp(out.too_long, 1);
  };
  // Rust's older names are valid C++ ones too, so it goes first.
  if (rust_demangle_callback(symbol, 0, append, &output) != 0) return true;
  output.name.clear();
  return cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, append,
                                    &output) != 0;
}

std::string demangle_symbol(const std::string& symbol) {
  Output output;
  return symbol.size() <= kLongestSymbol && demangle_into(symbol.c_str(), output) ? output.name : symbol;
}

#else

// The C++ runtime's gives up on symbols of over 1,024 characters, which CUTLASS kernels have.
std::string demangle_symbol(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return name ? name.get() : symbol;
}

#endif

bool is_word(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) || letter == '_'; }

// Replaces what lies inside brackets of this depth by `filler`.
std::string hollowed(std::string_view text, char open, char close, int depth, std::string_view filler,
                     bool keep_brackets) {
  std::string result;
  int level = 0;
  for (const char letter : text) {
    if (letter == open && ++level == depth && keep_brackets) (result += open) += filler;
    if (level < depth) result += letter;
    if (letter == close && level > 0 && level-- == depth && keep_brackets) result += close;
  }
  return result;
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  std::string result;
  size_t done = 0;
  for (size_t at = 0; (at = text.find(from, done)) != std::string::npos; done = at + from.size()) {
    result.append(text, done, at - done) += to;
  }
  text = result.append(text, done);
}

// A lambda keeps the function that it is in, which is what tells PyTorch's elementwise kernels apart.
std::string without_namespaces(std::string_view text) {
  std::string result;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text.substr(at).starts_with("::") && !result.empty() && is_word(result.back())) {
      while (!result.empty() && is_word(result.back())) result.pop_back();
      ++at;
    } else {
      result += text[at];
    }
  }
  return result;
}

// Only a template's name has a return type, which ends at the last space outside all angle brackets. The text
// must have no parameters.
std::string without_return_type(std::string text) {
  size_t name = 0;
  int level = 0;
  for (size_t at = 0; at < text.size() && level >= 0; ++at) {
    level += (text[at] == '<') - (text[at] == '>');
    if (level == 0 && text[at] == ' ') name = at + 1;
  }
  return level == 0 && text.ends_with('>') ? text.erase(0, name) : text;
}

// Fortran's compilers put the module in front, and OpenMP's name a region after its function and line.
std::string respelled(const std::string& symbol) {
  constexpr size_t kLongestSpelled = 300;
  if (symbol.size() > kLongestSpelled || !(symbol.starts_with('_') || symbol.ends_with('_'))) return symbol;
  static const std::regex kInModule[] = {std::regex(R"(__([a-z0-9_]+)_MOD_(\w+))"),
                                         std::regex(R"(([a-z][a-z0-9_]*)_mp_([a-z0-9_]+)_)"),
                                         std::regex(R"(_QM([a-z0-9_]+)P([a-z0-9_]+))")};
  static const std::regex kRegion(R"(__omp_offloading_[0-9a-f]+_[0-9a-f]+_(\w+)_l(\d+))");
  std::smatch parts;
  for (const std::regex& form : kInModule) {
    if (std::regex_match(symbol, parts, form)) return parts.str(1) + "::" + parts.str(2);
  }
  return std::regex_match(symbol, parts, kRegion)
             ? demangle(parts.str(1)) + ", target region at line " + parts.str(2)
             : symbol;
}

}  // namespace

std::string demangle(const std::string& symbol) {
  if (!(symbol.starts_with("_Z") || symbol.starts_with("_R")) || symbol.find('\0') != std::string::npos)
    return respelled(symbol);
  std::string name = demangle_symbol(symbol);
  // SYCL names a kernel by a type, which it wraps if it rounds the range up.
  constexpr std::string_view kOfType = "typeinfo name for ";
  if (name.starts_with(kOfType)) name.erase(0, kOfType.size());
  constexpr std::string_view kRoundedUp = "sycl::_V1::detail::__pf_kernel_wrapper<";
  if (name.starts_with(kRoundedUp) && name.ends_with('>')) {
    name = name.substr(kRoundedUp.size(), name.size() - kRoundedUp.size() - 1);
    if (name.ends_with(' ')) name.pop_back();
  }
  // Rust ends a name with "::h" and a hash.
  constexpr size_t kHashDigits = 16;
  const size_t hash = name.rfind("::h");
  if (hash != std::string::npos && name.size() == hash + 3 + kHashDigits &&
      name.find_first_not_of("0123456789abcdef", hash + 3) == std::string::npos)
    name.resize(hash);
  return name;
}

std::string shorten(const std::string& name, size_t width) {
  if (name.size() <= width || name.find_first_of("<(") == std::string::npos) return name;
  std::string text = name.substr(name.starts_with("void ") ? 5 : 0);
  replace_all(text, "(anonymous namespace)::", "");
  text = hollowed(hollowed(text, '(', ')', 1, "", false), '{', '}', 1, "", true);
  for (const std::string_view noise : {"::operator const", "::operator", "::{}"})
    replace_all(text, noise, "");
  replace_all(text, " >", ">");
  text = without_namespaces(name.ends_with(')') ? without_return_type(text) : text);
  constexpr int kDeepestKept = 6;
  for (int depth = kDeepestKept; depth > 1 && text.size() > width; --depth)
    text = hollowed(text, '<', '>', depth, "..", true);
  return text;
}

std::string plain_name(const model::Frame& frame) {
  const std::string& name = *frame.function;
  if (frame.kind != model::FrameKind::native) return name;
  const std::string_view binary = model::file_name(*frame.binary);
  if (name.starts_with(std::string(binary) + "+0x"))
    return std::string(binary.empty() ? "unknown code" : binary);
  // Rust puts a method's type and trait in front.
  if (name.starts_with('<')) return name;
  std::string text = name;
  replace_all(text, "(anonymous namespace)::", "");
  // An operator's brackets are its name.
  std::string symbol;
  if (const size_t at = text.rfind("operator");
      at != std::string::npos && (at == 0 || !is_word(text[at - 1]))) {
    const size_t end = at + std::string_view("operator").size();
    if (end < text.size() && !is_word(text[end])) {
      // Its template arguments follow a space, if they could be taken for more of it.
      const size_t rest = text.find_first_not_of('<', end + 1);
      symbol = text.substr(end, text.find_first_of(text[end] == ' ' ? "(" : "( <", rest) - end);
      text.resize(end);
    }
  }
  text = hollowed(hollowed(text, '(', ')', 1, "", false), '<', '>', 1, "", false);
  for (const std::string_view noise : {" const", " &&", " &"}) replace_all(text, noise, "");
  text.resize(std::min(text.find(" [clone"), text.size()));
  if (text.ends_with("::")) text.resize(text.size() - 2);
  text.erase(0, text.rfind(' ') + 1);
  return text.empty() ? name : text + symbol;
}

std::string shorten_to_fit(std::string_view name, size_t width) {
  return ellipsized(printable(shorten(std::string(name))), width);
}

void name_briefly(model::Model& model) {
  constexpr size_t kLongestBrief = 100;
  std::unordered_map<const std::string*, size_t> places;
  std::vector<std::string> names;
  for (const model::Site& site : model.sites) {
    if (!site.communicates && site.name->size() > kUsualWidth &&
        places.try_emplace(site.name, names.size()).second)
      names.push_back(*site.name);
  }
  const std::vector<std::string> briefs = cut_apart(names, kLongestBrief, shorten_to_fit);
  for (model::Site& site : model.sites) {
    if (const auto found = places.find(site.name); found != places.end())
      site.brief = model.intern(briefs[found->second]);
    // NCCL's kernels all take the same parameters.
    if (site.communicates)
      site.brief = model.intern(ellipsized(printable(shorten(*site.name, 0)), kLongestBrief));
  }
}

}  // namespace clprof::symbols
