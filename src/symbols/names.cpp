#include "symbols/names.hpp"

#include <cxxabi.h>

#include <cctype>
#include <memory>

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

}  // namespace

std::string demangle(const std::string& symbol) {
  return symbol.starts_with("_Z") && symbol.find('\0') == std::string::npos ? demangle_symbol(symbol)
                                                                            : symbol;
}

std::string shorten(const std::string& name, size_t width) {
  if (name.size() <= width || name.find_first_of("<(") == std::string::npos) return name;
  std::string text = name.substr(name.starts_with("void ") ? 5 : 0);
  replace_all(text, "(anonymous namespace)::", "");
  text = hollowed(hollowed(text, '(', ')', 1, "", false), '{', '}', 1, "", true);
  for (const std::string_view noise : {"::operator const", "::operator", "::{}"})
    replace_all(text, noise, "");
  replace_all(text, " >", ">");
  text = without_namespaces(text);
  constexpr int kDeepestKept = 6;
  for (int depth = kDeepestKept; depth > 1 && text.size() > width; --depth)
    text = hollowed(text, '<', '>', depth, "..", true);
  return text;
}

}  // namespace clprof::symbols
