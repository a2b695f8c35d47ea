// All that a command writes to stdout passes through here.
#pragma once

#include <unistd.h>

#include "results/results.hpp"

namespace clprof::cli {

// What the reader of a descriptor can display.
results::Style style_of(int descriptor = STDOUT_FILENO);

// These throw Error if stdout cannot take it. Data is escaped only if it goes to a terminal, and a Text has
// been escaped already.
void print(std::string_view data);
void print(const results::Text& text);
// Only for our own control codes, and for Texts between them.
void print_unescaped(std::string_view bytes);

// `format` is the value of --format.
void print_as(std::string_view format, const auto& result, const results::Style& style = style_of()) {
  if constexpr (requires { results::to_csv(result); }) {
    if (format == "csv") return print(results::to_csv(result));
  }
  format == "json" ? print(results::to_json(result)) : print(results::to_text(result, style));
}

}  // namespace clprof::cli
