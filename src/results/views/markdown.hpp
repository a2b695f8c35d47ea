// Markdown in which the names from a user's program stay text.
#pragma once

#include <functional>

#include "results/views/text.hpp"

namespace clprof::results {

std::string markdown_code(std::string_view text, bool is_in_table);
// For sentences. A word that could be markup, a link or a mention becomes code.
std::string markdown_text(std::string_view text);
// The cells of left-aligned columns are names. `is_bold` is asked about each row's last cell, which is then
// taken to be a word of ours.
std::string markdown_table(const Grid& grid, const std::function<bool(size_t row)>& is_bold = {});

}  // namespace clprof::results
