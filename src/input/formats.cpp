#include "input/formats.hpp"

#include <cstring>
#include <list>

#include "input/compute_profile/legacy_lines.hpp"
#include "input/database/foreign_database.hpp"
#include "input/imported/imported_file.hpp"
#include "input/text/text_file.hpp"
#include "log/format.hpp"
#include "settings/ascii.hpp"
#include "support/error.hpp"

namespace clprof::input {
namespace {

// The log's reader also explains a file that is empty, or cut inside the magic.
bool begins_as_log(std::string_view bytes) {
  return std::string_view(log::kFileMagic.data(), log::kFileMagic.size())
      .starts_with(bytes.substr(0, log::kFileMagic.size()));
}

bool is_database(std::string_view bytes) { return bytes.starts_with("SQLite format 3"); }

bool is_tar(std::string_view bytes) {
  constexpr size_t kMagicOffset = 257;
  return bytes.size() > kMagicOffset && bytes.substr(kMagicOffset).starts_with("ustar") &&
         bytes.find('\0') < kMagicOffset;
}

// An object, or a list of them.
bool is_json(std::string_view bytes) {
  std::string_view text = settings::trimmed(settings::without_bom(bytes));
  if (text.starts_with('[')) text = settings::trimmed(text.substr(1));
  return text.starts_with('{') && settings::trimmed(text.substr(1)).starts_with('"');
}

void read_database(ImportedFile& file) {
  ForeignDatabase database(file.path());
  if (database.has_table("StringIds")) return read_nsight_database(database, file);
  if (database.has_table("Version") && database.has_table("StringTable"))
    return read_nvprof_database(database, file);
  throw Error("{}: an SQLite file, but not one of nvprof's or of Nsight Systems'", file.path());
}

struct ForeignFormat {
  bool (*matches)(std::string_view first_bytes);
  void (*read)(ImportedFile& file);
};

constexpr ForeignFormat kForeignFormats[] = {
    {is_database, read_database},
    {is_json, read_kineto_trace},
    {LegacyLines::looks_like, read_legacy_log},
    {looks_like_nvprof_text, read_nvprof_text},
};

struct Beginning {
  std::string bytes;
  bool is_compressed = false;
  const ForeignFormat* format = nullptr;

  explicit Beginning(const Location& location) : bytes(64 << 10, '\0') {
    TextFile file(location);
    bytes.resize(file.read(bytes.data(), bytes.size()));
    is_compressed = !bytes.empty() && file.is_compressed();
    if (bytes.empty() && !file.damage().empty())
      throw Error("{}: is compressed, and {}", location.name(), file.damage());
    if (begins_as_log(bytes) || is_tar(bytes)) return;
    const auto* const found =
        std::ranges::find_if(kForeignFormats, [&](const ForeignFormat& each) { return each.matches(bytes); });
    if (found != std::end(kForeignFormats)) format = found;
  }

  // A folder of traces often has other JSON in it too.
  bool is_foreign_input() const {
    const auto has = [&](std::string_view key) { return bytes.find(key) != std::string::npos; };
    return format &&
           (format->read != read_kineto_trace || has("\"traceEvents\"") || has("\"deviceProperties\"") ||
            has("\"distributedInfo\"") || (has("\"ph\"") && has("\"ts\"")));
  }
};

[[noreturn]] void refuse(const std::string& path, std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))
    throw Error("{}: is UTF-16 text; save it as UTF-8", path);
  if (is_tar(bytes)) throw Error("{}: is a tar archive; unpack it, and give its folder", path);
  for (const auto& [magic, tool] : {std::pair("\xfd\x37zXZ", "xz"),
                                    {"BZh", "bzip2"},
                                    {"\x04\x22\x4d\x18", "lz4"},
                                    {"7z\xbc\xaf", "7-Zip"},
                                    {"PK\3\4", "zip"},
                                    {"\x1f\x8b", "gzip"}}) {
    if (bytes.starts_with(magic))
      throw Error("{}: holds data that {} has packed; unpack them first", path, tool);
  }
  if (bytes.starts_with("<?xml") && path.ends_with(".nvvp"))
    throw Error("{}: is a saved nvvp session; give the file that it was imported from", path);
  if (bytes.starts_with("NVIDIA Tegra Profiler Report") || path.ends_with(".nsys-rep") ||
      path.ends_with(".qdrep"))
    throw Error(
        "{}: is a report of Nsight Systems; run nsys export --type sqlite on it, and give the .sqlite file "
        "that this writes",
        path);
  throw Error(
      "{}: not a clprof log, a trace of torch.profiler's, a file of Nsight Systems' or nvprof's, or a "
      "COMPUTE_PROFILE log",
      path);
}

}  // namespace

// An archive is like a folder, so what else it holds is passed over. One that cannot be opened is kept, so
// that the user hears why.
std::vector<Location> locations_in(const std::string& path) {
  std::optional<std::vector<Location>> members = members_of_zip(path);
  if (!members) return {{path}};
  const auto is_other_file = [](const Location& member) {
    try {
      const Beginning beginning(member);
      return !beginning.is_foreign_input() && !begins_as_log(beginning.bytes);
    } catch (const Error&) {
      return false;
    }
  };
  if (members->size() > 1) std::erase_if(*members, is_other_file);
  if (members->empty()) throw Error("{}: is a zip archive with no profiler's file in it", path);
  // A list sorts without moving, where GCC 12 takes a moved optional to be uninitialized.
  std::list<Location> sorted(members->begin(), members->end());
  sorted.sort([](const Location& a, const Location& b) {
    return strverscmp(a.member->name.c_str(), b.member->name.c_str()) < 0;
  });
  return {sorted.begin(), sorted.end()};
}

OpenedFile open_file(const Location& location, Progress& progress) {
  const Beginning beginning(location);
  if (beginning.is_compressed && (begins_as_log(beginning.bytes) || is_database(beginning.bytes)))
    throw Error("{}: is compressed, which only text can be; decompress it first", location.name());
  if (begins_as_log(beginning.bytes)) return {.log = open_log(location.path)};
  if (!beginning.format) refuse(location.name(), beginning.bytes);
  ImportedFile file(location, progress);
  beginning.format->read(file);
  return {.imported = file.finish()};
}

bool is_foreign_input(const std::string& path) {
  try {
    return std::ranges::any_of(locations_in(path),
                               [](const Location& each) { return Beginning(each).is_foreign_input(); });
  } catch (const Error&) {
    return false;
  }
}

}  // namespace clprof::input
