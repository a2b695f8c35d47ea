#include "log/chunk_decoder.hpp"

namespace clprof::log {

bool ChunkDecoder::read_tagged() {
  entry_.type = Entry::Type::tagged;
  entry_.tag = in_.varint();
  entry_.body = in_.sized_bytes();
  if (const auto thread = entry_.as<ThreadRecord>()) {
    entry_.thread = thread->thread;
    return false;
  }
  const auto shape = entry_.as<Shape>();
  if (shape) entry_.shape = shape;
  return !shape;
}

}  // namespace clprof::log
