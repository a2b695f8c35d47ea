#include "core/diagnostics.hpp"

// This keeps std::locale out of the library: its tables would be relocated at the start of every process.
#define FMT_STATIC_THOUSANDS_SEPARATOR ','
#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/sink.h>
#include <unistd.h>

#include "core/basics/per_process.hpp"
#include "core/process/process.hpp"
#include "log/descriptor.hpp"

namespace clprof::shim {
namespace {

// One write per line and no lock: it leaves the host's stdio alone, and survives a fork.
class StderrSink final : public spdlog::sinks::sink {
  void log(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    (message.level == spdlog::level::info ? plain_ : with_level_).format(message, line);
    [[maybe_unused]] const ssize_t ignored = write(STDERR_FILENO, line.data(), line.size());
  }
  void flush() override {}
  void set_pattern(const std::string&) override {}
  void set_formatter(std::unique_ptr<spdlog::formatter>) override {}

  spdlog::pattern_formatter plain_{"clprof: %v"};
  spdlog::pattern_formatter with_level_{"clprof: %l: %v"};
};

struct Logger : spdlog::logger {
  Logger() : logger("clprof", std::make_shared<StderrSink>()) {}
};
constinit Lazy<Logger> logger;

spdlog::level::level_enum in_spdlog(LogLevel level) { return static_cast<spdlog::level::level_enum>(level); }
static_assert(static_cast<int>(LogLevel::debug) == SPDLOG_LEVEL_DEBUG &&
              static_cast<int>(LogLevel::error) == SPDLOG_LEVEL_ERROR &&
              static_cast<int>(LogLevel::off) == SPDLOG_LEVEL_OFF);

// Names come from the program, and must not steer the terminal.
std::string without_controls(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_second_set = safe.ends_with('\xc2') && byte >= 0x80 && byte < 0xa0;  // U+0080 to U+009F
    if (is_second_set) safe.pop_back();
    safe += (byte < ' ' && letter != '\n') || byte == 0x7f || is_second_set ? '?' : letter;
  }
  return safe;
}

// Out of memory, there is no way left to say so.
void quietly(auto&& use_logger) {
  const log::QuietScope quiet;
  try {
    use_logger();
  } catch (const std::exception&) {
  }
}

// With a time of zero spdlog never calls localtime, which takes a lock that a fork can leave held.
void write_line(spdlog::logger& to, LogLevel level, std::string_view message) {
  if (stderr_is_safe()) to.log({}, {}, in_spdlog(level), without_controls(message));
}

}  // namespace

void set_log_level(LogLevel level) {
  quietly([&] { logger.get().set_level(in_spdlog(level)); });
}

bool would_say(LogLevel level) {
  bool would = false;
  quietly([&] { would = logger.get().should_log(in_spdlog(level)) && stderr_is_safe(); });
  return would;
}

void say(LogLevel level, std::string_view message) {
  quietly([&] { write_line(logger.get(), level, message); });
}

void announce(std::string_view message) {
  quietly([&] {
    Logger unlimited;
    write_line(unlimited, LogLevel::info, message);
  });
}

}  // namespace clprof::shim
