// A notebook's cells, which only IPython's memory has.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace clprof::shim {

struct Cell {
  uint32_t number = 0;  // of its latest run
  std::string text;
};

// Has the main thread call `work` with the GIL, between two of Python's instructions. False if it will not.
bool call_with_gil(int (*work)(void*));

// Needs the GIL. It runs no Python code, which could swallow a KeyboardInterrupt.
std::optional<Cell> find_cell(const char* path);

}  // namespace clprof::shim
