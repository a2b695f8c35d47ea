// An input is a `LogInput`, and then one byte for `read_through`.
#include "log_input.hpp"
#include "read_through.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace clprof::fuzz;
  if (size == 0) return 0;
  const LogInput input(as_text(data, size - 1));
  const InputFile file;
  input.write_header(file);
  for (const LogInput::Chunk& chunk : input.chunks) input.write_chunk(file, chunk);
  file.cut(input.bytes_to_cut());
  read_through(file.path(), data[size - 1]);
  return 0;
}
