#include "log/chunk_decoder.hpp"

namespace clprof::log {

bool ChunkDecoder::read_tagged(Entry& entry) {
  const uint64_t number = in_.varint();
  const auto tag = static_cast<Tag>(number <= UINT8_MAX ? number : 0);
  const std::string_view body = in_.sized_bytes();
  if (tag == Tag::thread) {
    thread_ = read_fields<ThreadRecord>(body).thread;
    return false;
  }
  entry.type = Entry::Type::tagged;
  entry.tag = tag;
  entry.body = body;
  entry.start = last_.time;
  if (tag >= Tag::allocation && tag <= Tag::tensor_release) {
    ByteReader varints(body);
    entry.id = last_.handle = varints.delta(last_.handle);
    entry.site = static_cast<uint32_t>(varints.varint());
    entry.bytes = varints.varint();
  }
  return tag != Tag::shape;
}

}  // namespace clprof::log
