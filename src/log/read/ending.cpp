#include "log/read/ending.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <climits>

#include "log/read/log_reader.hpp"

namespace clprof::log {
namespace {

bool is_log_of(LogReader& reader, pid_t process) {
  char host[HOST_NAME_MAX + 1] = {};
  gethostname(host, sizeof host - 1);
  bool is_same = false;
  reader.read_definitions([&](const Entry& entry) {
    if (const auto record = entry.as<ProcessRecord>())
      is_same = record->pid == static_cast<uint32_t>(process) && record->host == host;
  });
  return is_same;
}

void replace_status(const std::string& path, Status which, uint64_t value) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  if (descriptor < 0) throw_system_error(path, "open");
  const uint64_t word = status_word(value);
  File file(descriptor, path);
  file.write_at(&word, sizeof word, offsetof(FileHeader, status) + sizeof word * static_cast<size_t>(which));
  file.close();
}

}  // namespace

// A log with no orderly end is never given one here: its process may still run, or have lost its last
// records.
void note_end_of_run(const std::string& path, pid_t first_process, int wait_status) {
  LogReader reader(path, LogReader::Extent::first_slot);
  Ending ending(reader.status(Status::ended));
  if (!ending.is_orderly()) {
    if (WIFSIGNALED(wait_status) && reader.status(Status::signal) == 0 && is_log_of(reader, first_process))
      replace_status(path, Status::signal, WTERMSIG(wait_status));
    return;
  }
  if (ending.of_process == Ending::kStatusUnknown && is_log_of(reader, first_process)) {
    if (WIFEXITED(wait_status)) ending.of_process = Ending::kPlusStatus + WEXITSTATUS(wait_status);
    if (WIFSIGNALED(wait_status)) replace_status(path, Status::signal, WTERMSIG(wait_status));
  }
  ending.failure_of_run = static_cast<uint16_t>(wait_status);
  if (ending.word() != reader.status(Status::ended)) replace_status(path, Status::ended, ending.word());
}

}  // namespace clprof::log
