#include "input/formats.hpp"

#include "input/compute_profile/legacy_lines.hpp"
#include "log/format.hpp"
#include "support/error.hpp"
#include "support/file.hpp"

namespace clprof::input {
namespace {

struct InputFormat {
  bool (*matches)(std::string_view first_bytes);
  std::unique_ptr<Input> (*open)(const std::string& path);
};

// The log's reader also explains a file that is empty, or cut inside the magic.
bool begins_as_log(std::string_view bytes) {
  return std::string_view(log::kFileMagic.data(), log::kFileMagic.size())
      .starts_with(bytes.substr(0, log::kFileMagic.size()));
}

constexpr InputFormat kFormats[] = {
    {begins_as_log, open_log},
    {[](std::string_view bytes) { return bytes.starts_with("SQLite format 3"); }, open_nvprof},
    {LegacyLines::looks_like, open_legacy_log},
};

std::string first_bytes(const std::string& path) {
  std::string bytes(16 << 10, '\0');
  bytes.resize(File::open_to_read(path).read_at(bytes.data(), bytes.size(), 0));
  return bytes;
}

const InputFormat* format_of(std::string_view bytes) {
  for (const InputFormat& format : kFormats) {
    if (format.matches(bytes)) return &format;
  }
  return nullptr;
}

}  // namespace

std::unique_ptr<Input> open_input(const std::string& path) {
  const std::string bytes = first_bytes(path);
  if (const InputFormat* const format = format_of(bytes)) return format->open(path);
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))
    throw Error("{}: is UTF-16 text; save it as UTF-8", path);
  if (bytes.starts_with("<?xml") && path.ends_with(".nvvp"))
    throw Error("{}: is a saved nvvp session; give the file that it was imported from", path);
  throw Error("{}: not a clprof log, an nvprof database or a COMPUTE_PROFILE log", path);
}

bool is_foreign_input(const std::string& path) {
  try {
    const InputFormat* const format = format_of(first_bytes(path));
    return format && format->open != open_log;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace clprof::input
