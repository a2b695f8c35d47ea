#pragma once

#include <string>

namespace clprof::symbols {

// The C++ name of a mangled symbol. Anything else, and a name that would pass 1 MiB, comes back unchanged.
std::string demangle(const std::string& symbol);

// For tables: a long C++ name without its return type, parameters and namespaces, and with its innermost
// template arguments left out until it fits.
std::string shorten(const std::string& name, size_t width = 60);

}  // namespace clprof::symbols
