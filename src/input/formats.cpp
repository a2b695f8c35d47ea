#include "input/formats.hpp"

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

bool is_json_object(std::string_view bytes) {
  const std::string_view text = settings::trimmed(settings::without_bom(bytes));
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
    {is_json_object, read_kineto_trace},
    {LegacyLines::looks_like, read_legacy_log},
    {looks_like_nvprof_text, read_nvprof_text},
};

struct Beginning {
  std::string bytes;
  bool is_gzipped = false;
  const ForeignFormat* format = nullptr;

  explicit Beginning(const std::string& path) : bytes(64 << 10, '\0') {
    TextFile file(path);
    bytes.resize(file.read(bytes.data(), bytes.size()));
    is_gzipped = !bytes.empty() && file.is_gzipped();
    if (bytes.empty() && !file.damage().empty()) throw Error("{}: is gzipped, and {}", path, file.damage());
    const auto* const found =
        std::ranges::find_if(kForeignFormats, [&](const ForeignFormat& each) { return each.matches(bytes); });
    if (found != std::end(kForeignFormats) && !begins_as_log(bytes)) format = found;
  }
};

[[noreturn]] void refuse(const std::string& path, std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))
    throw Error("{}: is UTF-16 text; save it as UTF-8", path);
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

std::vector<std::unique_ptr<Input>> open_inputs(const std::string& path, Progress& progress) {
  const Beginning beginning(path);
  if (beginning.is_gzipped && (begins_as_log(beginning.bytes) || is_database(beginning.bytes)))
    throw Error("{}: is gzipped, which only text can be; decompress it first", path);
  if (begins_as_log(beginning.bytes)) {
    std::vector<std::unique_ptr<Input>> one;
    one.push_back(open_log(path));
    return one;
  }
  if (!beginning.format) refuse(path, beginning.bytes);
  ImportedFile file(path, progress);
  beginning.format->read(file);
  return file.finish();
}

// A folder of traces often has other JSON in it too.
bool is_foreign_input(const std::string& path) {
  try {
    const Beginning beginning(path);
    const auto has = [&](std::string_view key) { return beginning.bytes.find(key) != std::string::npos; };
    if (!beginning.format) return false;
    return beginning.format->read != read_kineto_trace || has("\"traceEvents\"") ||
           has("\"deviceProperties\"") || has("\"distributedInfo\"");
  } catch (const Error&) {
    return false;
  }
}

}  // namespace clprof::input
