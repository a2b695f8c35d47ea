#include "log/read/appendix.hpp"

#include <fcntl.h>
#include <tuple>

#include "log/checksum.hpp"

namespace clprof::log {
namespace {

File open_to_add(const std::string& path) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  if (descriptor < 0) throw_system_error(path, "open");
  return {descriptor, path};
}

}  // namespace

Appendix::Appendix(const LogReader& log)
    : file_(open_to_add(log.path())), file_id_(log.header().file_id), slots_(log.chunks()) {
  std::tie(slot_, header_) = log.last_definitions().value();
}

void Appendix::add(Tag tag, std::string_view fields) {
  std::array<uint8_t, 2 + 2 * kMaxVarint> start{head::kTagged};
  const std::string bytes =
      std::string(start.data(), put_varint(put_varint(&start[1], static_cast<uint64_t>(tag)), fields.size()))
          .append(fields);
  ChunkHeader grown = header_;
  grown.commit = committed_bytes(header_.commit) + waiting_.size() + bytes.size();
  if (!is_valid(grown, slot_)) {
    commit();
    slot_ = slots_;
    ++header_.sequence;
    header_.commit = commit_word(0, ~chunk_crc_start(file_id_, header_));
  }
  waiting_ += bytes;
}

void Appendix::commit() {
  const uint32_t used = committed_bytes(header_.commit);
  file_.write_at(waiting_.data(), waiting_.size(), chunk_offset(slot_) + sizeof header_ + used);
  header_.commit = commit_word(used + waiting_.size(),
                               ~crc_extend(~committed_crc(header_.commit), waiting_.data(), waiting_.size()));
  file_.write_at(&header_, sizeof header_, chunk_offset(slot_));
  waiting_.clear();
  if (slot_ < slots_) return;
  const uint64_t word = status_word(++slots_);
  file_.write_at(&word, sizeof word,
                 offsetof(FileHeader, status) + sizeof word * static_cast<size_t>(Status::slots));
}

void Appendix::finish() {
  commit();
  file_.close();
}

}  // namespace clprof::log
