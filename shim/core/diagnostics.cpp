#include "core/diagnostics.hpp"

// This keeps std::locale out of the library: its tables would be relocated at the start of every process.
#define FMT_STATIC_THOUSANDS_SEPARATOR ','
#include <spdlog/logger.h>
#include <spdlog/sinks/sink.h>
#include <unistd.h>

#include <array>

#include "core/process/process.hpp"
#include "log/descriptor.hpp"

namespace clprof::shim {
namespace {

constinit std::atomic<LogLevel> threshold = LogLevel::info;

// One write per line and no lock: it leaves the host's stdio alone, and survives a fork. The line is put
// together here because spdlog's patterns call localtime, which takes a lock that a fork can leave held.
class StderrSink final : public spdlog::sinks::sink {
  void log(const spdlog::details::log_msg& message) override {
    std::string line = "clprof: ";
    if (message.level != spdlog::level::info) {
      const auto level = spdlog::level::to_string_view(message.level);
      line.append(level.data(), level.size()).append(": ");
    }
    for (const char letter : message.payload) {
      const auto byte = static_cast<unsigned char>(letter);
      const bool is_second_set = line.back() == '\xc2' && byte >= 0x80 && byte < 0xa0;  // U+0080 to U+009F
      if (is_second_set) line.pop_back();
      line += (byte < ' ' && letter != '\n') || byte == 0x7f || is_second_set ? '?' : letter;
    }
    line += '\n';
    [[maybe_unused]] const ssize_t ignored = write(STDERR_FILENO, line.data(), line.size());
  }
  void flush() override {}
  void set_pattern(const std::string&) override {}
  void set_formatter(std::unique_ptr<spdlog::formatter>) override {}
};

spdlog::level::level_enum spdlog_level(LogLevel level) {
  using namespace spdlog::level;
  return std::array{off, err, warn, info, debug}[static_cast<size_t>(level)];
}

void write_line(LogLevel level, LogLevel least, std::string_view message) {
  const log::QuietScope quiet;
  if (!stderr_is_safe()) return;
  try {
    spdlog::logger logger("clprof", std::make_shared<StderrSink>());
    logger.set_level(spdlog_level(least));
    logger.log(spdlog_level(level), spdlog::string_view_t(message.data(), message.size()));
  } catch (const std::exception&) {  // out of memory: there is no way left to say so
  }
}

}  // namespace

void set_log_level(LogLevel level) { threshold = level; }

bool would_say(LogLevel level) { return level <= threshold && stderr_is_safe(); }

void say(LogLevel level, std::string_view message) { write_line(level, threshold, message); }

void announce(std::string_view message) { write_line(LogLevel::info, LogLevel::info, message); }

}  // namespace clprof::shim
