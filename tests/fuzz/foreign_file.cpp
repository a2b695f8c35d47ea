// An input is another profiler's file, and then one byte for `read_through`.
#include "fuzz.hpp"
#include "read_through.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  const clprof::fuzz::InputFile file{clprof::fuzz::InputFile::Named()};
  file.write_at(0, data, size - 1);
  clprof::fuzz::read_through(file.path(), data[size - 1]);
  return 0;
}
