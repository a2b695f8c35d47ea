#include "input/text/text_file.hpp"

#include <minizip/unzip.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <span>

#include "support/error.hpp"
#include "support/file.hpp"

namespace clprof::input {

// The bytes of a location.
class TextFile::Source {
 public:
  virtual ~Source() = default;
  // Zero at the end, and none if they are damaged.
  virtual std::optional<size_t> read(std::span<char> bytes) = 0;
  // How many bytes of the file that has taken so far.
  virtual uint64_t taken() const = 0;
};

class TextFile::Decoder {
 public:
  virtual ~Decoder() = default;
  // Removes what it has read from `in`, and what it has filled from `out`. False if the data are damaged.
  virtual bool decode(std::string_view& in, std::span<char>& out) = 0;

  bool is_inside_frame = false;
};

namespace {

using Zip = std::unique_ptr<void, int (*)(unzFile)>;

class PlainSource final : public TextFile::Source {
 public:
  explicit PlainSource(const std::string& path) : file_(File::open_to_read(path)) {}

  std::optional<size_t> read(std::span<char> bytes) override {
    const size_t count = file_.read_at(bytes.data(), bytes.size(), offset_);
    offset_ += count;
    return count;
  }
  uint64_t taken() const override { return offset_; }

 private:
  File file_;
  uint64_t offset_ = 0;
};

class ZipSource final : public TextFile::Source {
 public:
  ZipSource(const Location& location, const Location::Member& member)
      : zip_(unzOpen64(location.path.c_str()), unzClose) {
    const unz64_file_pos position{member.directory_offset, member.number};
    unz_file_info64 info{};
    if (!zip_ || unzGoToFilePos64(zip_.get(), &position) != UNZ_OK ||
        unzGetCurrentFileInfo64(zip_.get(), &info, nullptr, 0, nullptr, 0, nullptr, 0) != UNZ_OK)
      throw Error("{}: its zip archive is damaged", location.name());
    if ((info.flag & 1) != 0 || (info.compression_method != 0 && info.compression_method != Z_DEFLATED))
      throw Error("{}: is encrypted, or not packed by deflate; unzip it first", location.name());
    if (unzOpenCurrentFile(zip_.get()) != UNZ_OK)
      throw Error("{}: its zip archive is damaged", location.name());
    start_ = unzGetCurrentFileZStreamPos64(zip_.get());
  }

  // Closing the member checks its CRC.
  std::optional<size_t> read(std::span<char> bytes) override {
    if (!is_open_) return 0;
    const int count = unzReadCurrentFile(zip_.get(), bytes.data(), static_cast<unsigned>(bytes.size()));
    taken_ = unzGetCurrentFileZStreamPos64(zip_.get()) - start_;
    if (count > 0) return count;
    is_open_ = false;
    const bool is_whole = count == 0 && unzeof(zip_.get()) == 1 && unzCloseCurrentFile(zip_.get()) == UNZ_OK;
    return is_whole ? std::optional<size_t>(0) : std::nullopt;
  }
  uint64_t taken() const override { return taken_; }

 private:
  Zip zip_;
  uint64_t start_ = 0;
  uint64_t taken_ = 0;
  bool is_open_ = true;
};

class Copier final : public TextFile::Decoder {
 public:
  bool decode(std::string_view& in, std::span<char>& out) override {
    const size_t count = in.copy(out.data(), out.size());
    in.remove_prefix(count);
    out = out.subspan(count);
    return true;
  }
};

class GzipDecoder final : public TextFile::Decoder {
 public:
  static constexpr std::string_view kMagic = "\x1f\x8b";

  GzipDecoder() {
    constexpr int kWithGzipHeader = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kWithGzipHeader) != Z_OK) throw std::bad_alloc();
  }
  ~GzipDecoder() override { inflateEnd(&stream_); }

  bool decode(std::string_view& in, std::span<char>& out) override {
    // As gzip does, it takes another member after the first, and ignores padding.
    if (!is_inside_frame && !in.starts_with(kMagic.front())) {
      in = {};
      return true;
    }
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(in.data()));
    stream_.avail_in = in.size();
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = out.size();
    const int result = inflate(&stream_, Z_NO_FLUSH);
    in.remove_prefix(in.size() - stream_.avail_in);
    out = out.last(stream_.avail_out);
    is_inside_frame = result != Z_STREAM_END;
    if (!is_inside_frame) inflateReset(&stream_);
    return result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR;
  }

 private:
  z_stream stream_{};
};

class ZstdDecoder final : public TextFile::Decoder {
 public:
  // pzstd begins with a skippable frame.
  static bool matches(std::string_view bytes) {
    return bytes.starts_with("\x28\xb5\x2f\xfd") || bytes.starts_with("\x50\x2a\x4d\x18");
  }

  ZstdDecoder() {
    if (!context_) throw std::bad_alloc();
  }

  bool decode(std::string_view& in, std::span<char>& out) override {
    if (in.empty() && !is_inside_frame) return true;
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const size_t result = ZSTD_decompressStream(context_.get(), &to, &from);
    in.remove_prefix(from.pos);
    out = out.subspan(to.pos);
    is_inside_frame = result != 0;
    return ZSTD_isError(result) == 0;
  }

 private:
  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

constexpr const char* kDamagedData = "its compressed data are damaged";

}  // namespace

std::optional<std::vector<Location>> members_of_zip(const std::string& path) {
  const File file = File::open_to_read(path);
  std::string magic(4, '\0');
  file.read_at(magic.data(), magic.size(), 0);
  if (magic != "PK\3\4") return std::nullopt;

  const Zip zip(unzOpen64(path.c_str()), unzClose);
  std::vector<Location> members;
  uint64_t total = 0;
  int result = unzGoToFirstFile(zip.get());
  for (; result == UNZ_OK; result = unzGoToNextFile(zip.get())) {
    constexpr size_t kMostMembers = 16'384;
    if (members.size() == kMostMembers)
      throw Error("{}: is a zip archive of over 16,384 files, which is too many", path);
    unz_file_info64 info{};
    unz64_file_pos position{};
    std::string name(1024, '\0');
    unzGetCurrentFileInfo64(zip.get(), &info, name.data(), name.size(), nullptr, 0, nullptr, 0);
    unzGetFilePos64(zip.get(), &position);
    name.resize(std::min<size_t>(name.size(), info.size_filename));
    // Members that share their bytes would get round the limit on growth.
    if (info.compressed_size > file.size() - total) break;
    total += info.compressed_size;
    if (info.uncompressed_size != 0)
      members.push_back(
          {path, {{position.pos_in_zip_directory, position.num_of_file, 0, info.compressed_size, name}}});
  }
  if (result != UNZ_END_OF_LIST_OF_FILE)
    throw Error("{}: is a zip archive, and is cut short or damaged", path);
  for (Location& each : members) each.member->count = members.size();
  return members;
}

TextFile::TextFile(const Location& location, Progress* progress)
    : name_(location.name()),
      progress_(progress),
      block_(64 << 10, '\0'),
      always_taken_(kAlwaysTaken / (location.member ? location.member->count : 1)) {
  if (location.member) {
    source_ = std::make_unique<ZipSource>(location, *location.member);
  } else {
    source_ = std::make_unique<PlainSource>(location.path);
  }
  refill();
  const bool is_gzip = unread_.starts_with(GzipDecoder::kMagic), is_zstd = ZstdDecoder::matches(unread_);
  is_compressed_ = is_gzip || is_zstd || location.member;
  if (is_gzip) decoder_ = std::make_unique<GzipDecoder>();
  if (is_zstd) decoder_ = std::make_unique<ZstdDecoder>();
  if (!decoder_) decoder_ = std::make_unique<Copier>();
}

TextFile::~TextFile() = default;

bool TextFile::refill() {
  const std::optional<size_t> count = source_->read(block_);
  if (!count) damage_ = kDamagedData;
  unread_ = std::string_view(block_).substr(0, count.value_or(0));
  if (progress_) progress_->advance(source_->taken() - taken_);
  taken_ = source_->taken();
  return !unread_.empty();
}

size_t TextFile::read(char* bytes, size_t size) {
  std::span room(bytes, size);
  while (!room.empty() && damage_.empty()) {
    const size_t before = room.size();
    if (!decoder_->decode(unread_, room)) {
      damage_ = kDamagedData;
    } else if (unread_.empty() && room.size() == before && !refill()) {
      if (damage_.empty() && decoder_->is_inside_frame) damage_ = "it is cut short";
      break;
    }
  }
  const size_t count = size - room.size();
  if ((given_ += count) > always_taken_ && given_ / kMostGrowth > taken_)
    throw Error("{}: decompresses to over {} times its size, which no trace does", name_, kMostGrowth);
  return count;
}

}  // namespace clprof::input
