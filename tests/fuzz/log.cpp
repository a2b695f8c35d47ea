// An input is a log without the unused ends of its slots, and then one byte for `read_through`.
// Sizes and checksums are made to fit, so that a mutation reaches the decoder.
#include <cstring>

#include "fuzz.hpp"
#include "log/checksum.hpp"
#include "read_through.hpp"

namespace {

using namespace clprof;

// A checksum with this low byte is left alone, for the paths that handle damage.
constexpr uint8_t kStaysDamaged = 0xff;
constexpr std::string_view kChunkStart = "CHNK";

template <class Header>
Header take(std::string_view& bytes) {
  Header header;
  const size_t size = std::min(bytes.size(), sizeof header);
  std::memcpy(static_cast<void*>(&header), bytes.data(), size);
  bytes.remove_prefix(size);
  return header;
}

void repair(log::FileHeader& header) {
  if (static_cast<uint8_t>(header.crc) == kStaysDamaged) return;
  header.crc = log::header_crc(header);
  for (uint64_t& word : header.status) word = log::status_word(word);
}

void repair(log::ChunkHeader& header, uint64_t file_id, std::string_view records) {
  if (static_cast<uint8_t>(log::committed_crc(header.commit)) == kStaysDamaged) return;
  const uint32_t crc = log::crc_extend(log::chunk_crc_start(file_id, header), records.data(), records.size());
  header.commit = log::commit_word(records.size(), ~crc);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  std::string_view bytes = fuzz::as_text(data, size - 1);
  const fuzz::InputFile file;
  auto header = take<log::FileHeader>(bytes);
  repair(header);
  file.write_at(0, &header, sizeof header);
  for (uint64_t slot = 0; !bytes.empty(); ++slot) {
    auto chunk = take<log::ChunkHeader>(bytes);
    const std::string_view records = bytes.substr(0, bytes.find(kChunkStart));
    bytes.remove_prefix(records.size());
    repair(chunk, header.file_id, records);
    file.write_at(log::chunk_offset(slot), &chunk, sizeof chunk);
    file.write_at(log::chunk_offset(slot) + sizeof chunk, records.data(), records.size());
  }
  file.cut(header.reserved[0]);
  fuzz::read_through(file.path(), data[size - 1]);
  return 0;
}
