#pragma once

#include "model/model.hpp"

namespace clprof::symbols {

// A function or a kernel as its source spells it, from what a compiler of C++, SYCL, Fortran or Rust made of
// that. Anything else, and a name that would pass 1 MiB, comes back unchanged.
std::string demangle(const std::string& symbol);

inline constexpr size_t kUsualWidth = 60;
// For tables: a long C++ name without its return type, parameters and namespaces, and with its innermost
// template arguments left out until it fits.
std::string shorten(const std::string& name, size_t width = kUsualWidth);

// The same, made printable, and cut if it is still too wide.
std::string shorten_to_fit(std::string_view name, size_t width);

// A frame's function with its namespaces, but no types, as in "std::vector::push_back". Code with no symbol
// is named by its binary.
std::string plain_name(const model::Frame& frame);

// Sets the sites' brief names.
void name_briefly(model::Model& model);

}  // namespace clprof::symbols
