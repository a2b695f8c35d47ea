#include "input/text/text_file.hpp"

#include <zlib.h>

#include <algorithm>

#include "support/error.hpp"
#include "support/file.hpp"

namespace clprof::input {

TextFile::TextFile(const std::string& path, Progress* progress)
    : path_(path), progress_(progress), file_(gzdopen(File::open_to_read(path).release(), "rb"), gzclose) {
  if (!file_) throw std::bad_alloc();
  gzbuffer(file_.get(), 32 << 10);
}

bool TextFile::is_gzipped() const { return gzdirect(file_.get()) == 0; }

size_t TextFile::read(char* bytes, size_t size) {
  if (!damage_.empty()) return 0;
  const size_t count = std::max(gzread(file_.get(), bytes, static_cast<unsigned>(size)), 0);
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (error == Z_ERRNO) throw_system_error(path_, "read");
  if (error != Z_OK && count < size)
    damage_ = error == Z_BUF_ERROR ? "it is cut short" : "its compressed data are damaged";
  const uint64_t taken = std::max<int64_t>(gzoffset(file_.get()), static_cast<int64_t>(taken_));
  if (progress_) progress_->advance(taken - taken_);
  taken_ = taken;
  if ((given_ += count) > kAlwaysTaken && given_ / kMostGrowth > taken_)
    throw Error("{}: decompresses to over {} times its size, which no trace does", path_, kMostGrowth);
  return count;
}

}  // namespace clprof::input
