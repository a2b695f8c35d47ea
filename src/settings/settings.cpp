#include "settings/settings.hpp"

#include <unistd.h>

#include <algorithm>
#include <charconv>

#include "settings/ascii.hpp"
#include "settings/output_pattern.hpp"

namespace clprof::settings {
namespace {

std::string normalized(std::string_view text) { return lower_case(trimmed(text)); }

template <class Value>
using Names = std::initializer_list<std::pair<std::string_view, Value>>;

template <class Value>
bool choose(std::string_view text, Value& result, Names<Value> names) {
  const std::string wanted = normalized(text);
  for (const auto& [name, value] : names) {
    if (name != wanted) continue;
    result = value;
    return true;
  }
  return false;
}

std::optional<uint64_t> parse_quantity(std::string_view text, Names<uint64_t> units) {
  const std::string clean = normalized(text);
  const char* const end = clean.data() + clean.size();
  long double number = 0;
  uint64_t whole = 0;
  auto [rest, error] = std::from_chars(clean.data(), end, whole);
  if (error == std::errc::result_out_of_range) return std::nullopt;
  bool has_digits = error == std::errc();
  number = whole;
  if (rest != end && *rest == '.') {
    long double place = 1;
    for (++rest; rest != end && *rest >= '0' && *rest <= '9'; ++rest, has_digits = true) {
      number += (*rest - '0') / (place *= 10);
    }
  }
  uint64_t unit = 0;
  if (!has_digits || !choose(std::string_view(rest, end - rest), unit, units)) return std::nullopt;
  const long double value = number * unit + 0.5L;
  if (value >= 0x1p62L) return std::nullopt;
  return static_cast<uint64_t>(value);
}

bool parse_count(std::string_view text, uint32_t& result, uint32_t least, uint32_t most) {
  text = trimmed(text);
  uint32_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end() || count < least || count > most) return false;
  result = count;
  return true;
}

constexpr auto kVariables = std::to_array<Variable>({
    {"CLPROF_OUTPUT", "-o,--output", "PATH",
     "A folder, or a file pattern: %p pid, %h host, %r rank, %q{VAR}, %%. Default: clprof-%h-%p.clprof",
     "a folder, or a file pattern with only %p, %h, %r, %q{VAR} and %%",
     [](std::string_view value, Settings& settings) {
       if (!expand_pattern(value, {})) return false;
       settings.output = value;
       return true;
     }},
    {"CLPROF_LOG_LEVEL", "--log-level", "LEVEL", "What the recorder prints to stderr. Default: info",
     "off, error, warn, info or debug",
     [](std::string_view value, Settings& settings) {
       return choose(value, settings.log_level,
                     {{"off", LogLevel::off},
                      {"error", LogLevel::error},
                      {"warn", LogLevel::warn},
                      {"warning", LogLevel::warn},
                      {"info", LogLevel::info},
                      {"debug", LogLevel::debug}});
     }},
    {"CLPROF_MAX_SIZE", "--max-size", "SIZE", "Stop recording when a log reaches this size, such as 500M",
     "a size of at least 4K, such as 500M",
     [](std::string_view value, Settings& settings) {
       const auto size = parse_size(value);
       if (!size || *size < log::FileOptions::kLeastMaxSize) return false;
       settings.file.max_size = *size;
       return true;
     }},
    {"CLPROF_KEEP", "--keep", "SIZE",
     "Keep a log within this size, such as 200M: the latest detail, and totals of the rest",
     "a size of at least 1M, such as 200M",
     [](std::string_view value, Settings& settings) {
       const auto size = parse_size(value);
       if (!size || *size < log::FileOptions::kLeastKeep) return false;
       settings.file.keep = *size;
       return true;
     }},
    {"CLPROF_START", "--start", "WHEN",
     "now, api (when the program says), or a delay such as 30s. Default: now",
     "now, api, or a delay such as 30s",
     [](std::string_view value, Settings& settings) {
       const auto delay = parse_duration(value);
       if (!delay && !choose(value, settings.starts_by_api, {{"now", false}, {"api", true}})) return false;
       settings.delay = delay.value_or(0);
       return true;
     }},
    {"CLPROF_DURATION", "--duration", "TIME", "Stop recording after this long", "a time such as 10s",
     [](std::string_view value, Settings& settings) {
       const auto duration = parse_duration(value);
       if (duration.value_or(0) == 0) return false;
       settings.duration = duration;
       return true;
     }},
    {"CLPROF_STACKS", "--stacks", "DEPTH",
     "off; auto: enough to give a line and an operator; full: whole stacks. Default: auto",
     "off, auto or full",
     [](std::string_view value, Settings& settings) {
       return choose(value, settings.stacks,
                     {{"off", Stacks::off}, {"auto", Stacks::automatic}, {"full", Stacks::full}});
     }},
    {"CLPROF_SHAPES", "--shapes", "0|1", "1: record the shapes of each PyTorch operator's inputs", "0 or 1",
     [](std::string_view value, Settings& settings) {
       return choose(value, settings.shapes, {{"0", false}, {"1", true}});
     }},
    {"CLPROF_MEMORY", "--no-memory", nullptr,
     "Do not record who holds the device's memory. As a variable, set it to 0", "0 or 1",
     [](std::string_view value, Settings& settings) {
       return choose(value, settings.memory, {{"0", false}, {"1", true}});
     }},
    {"CLPROF_SOURCE_TEXT", "--source-text", "0|1", "0: keep the text of source lines out of the log",
     "0 or 1",
     [](std::string_view value, Settings& settings) {
       return choose(value, settings.source_text, {{"0", false}, {"1", true}});
     }},
    {"CLPROF_REDACT", "--no-redact", nullptr,
     "Keep string literals, comments and secret-looking arguments. As a variable, set it to 0", "0 or 1",
     [](std::string_view value, Settings& settings) {
       return choose(value, settings.redacts, {{"0", false}, {"1", true}});
     }},
    {"CLPROF_SAMPLE", "--sample", "N",
     "Count every OpenCL command, but time only about one in N. CUDA is timed in full. Default: 1",
     "a whole number from 1 to 1000000",
     [](std::string_view value, Settings& settings) {
       return parse_count(value, settings.sample, 1, 1'000'000);
     }},
    {"CLPROF_HOST_RATE", "--host-rate", "N",
     "Sample the program's own threads N times a second; 0: never. Default: 100",
     "a whole number from 0 to 10000",
     [](std::string_view value, Settings& settings) {
       return parse_count(value, settings.host_rate, 0, 10'000);
     }},
    {"CLPROF_SYNC", "--sync", "0|1",
     "1: wait after each launch, so that a fault is blamed on the right kernel", "0 or 1",
     [](std::string_view value, Settings& settings) {
       return choose(value, settings.sync, {{"0", false}, {"1", true}});
     }},
    {"CLPROF_BREAK", "--break", "GLOB[:N]", "Print the stacks of the Nth launch of a matching kernel",
     "GLOB or GLOB:N, with N from 1", parse_breakpoint},
    {"CLPROF_XLA_RANGES", "--xla-ranges", "0|1",
     "1: record XLA's annotations as ranges, which takes them from its own profiler", "0 or 1",
     // XLA asks before the settings are read, so shim/nvtx reads this itself.
     [](std::string_view value, Settings&) { return trimmed(value) == "0" || trimmed(value) == "1"; }},
    {"CLPROF_CUPTI", "--cupti", "PATH", "The libcupti to load, or none. Default: found",
     "a file that exists, or none",
     [](std::string_view value, Settings& settings) {
       const std::string path(value);
       if (path.find('/') != std::string::npos && access(path.c_str(), R_OK) != 0) return false;
       settings.cupti = path;
       return true;
     }},
    {"CLPROF_IO", "--io", "MODE",
     "With write, records also go to the log after each wait. Default: auto",
     "auto or write",
     [](std::string_view value, Settings& settings) {
       return choose(
           value, settings.file.io,
           {{"auto", log::IoMode::automatic}, {"write", log::IoMode::write}});
     }},
});

}  // namespace

std::span<const Variable> variables() { return kVariables; }

bool wants_redaction() {
  const char* const value = std::getenv("CLPROF_REDACT");
  return !value || std::string_view(value) != "0";
}

bool parse_breakpoint(std::string_view text, Settings& settings) {
  uint64_t launch = 1;
  const size_t colon = text.find_last_not_of("0123456789");
  if (colon != std::string_view::npos && text[colon] == ':' && !text.substr(0, colon).ends_with(':')) {
    if (std::from_chars(text.begin() + colon + 1, text.end(), launch).ec != std::errc()) return false;
    text = text.substr(0, colon);
  }
  if (text.empty() || launch == 0) return false;
  settings.break_glob = text;
  settings.break_launch = launch;
  return true;
}

std::optional<uint64_t> parse_size(std::string_view text) {
  constexpr uint64_t kK = 1 << 10, kM = kK << 10, kG = kM << 10, kT = kG << 10;
  // clang-format off
  return parse_quantity(text, {{"", 1}, {"b", 1},
                               {"k", kK}, {"kb", kK}, {"kib", kK}, {"m", kM}, {"mb", kM}, {"mib", kM},
                               {"g", kG}, {"gb", kG}, {"gib", kG}, {"t", kT}, {"tb", kT}, {"tib", kT}});
  // clang-format on
}

std::optional<uint64_t> parse_duration(std::string_view text) {
  constexpr uint64_t kSecond = 1'000'000'000;
  // clang-format off
  return parse_quantity(text, {{"ns", 1}, {"us", 1'000}, {"µs", 1'000}, {"ms", 1'000'000},
                               {"", kSecond}, {"s", kSecond},
                               {"m", 60 * kSecond}, {"min", 60 * kSecond}, {"h", 3600 * kSecond}});
  // clang-format on
}

}  // namespace clprof::settings
