#include "support/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <utility>

#include "support/error.hpp"
#include "support/text.hpp"

namespace clprof {
namespace {

std::atomic<const char*> draft_to_remove = nullptr;
bool are_results_private = false;
std::optional<gid_t> group_of_readers;

void remove_draft_on_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE}) {
    const auto previous = std::signal(number, [](int caught) {
      if (const char* const draft = draft_to_remove) unlink(draft);
      std::signal(caught, SIG_DFL);
      std::raise(caught);
    });
    if (previous == SIG_IGN) std::signal(number, SIG_IGN);
  }
  std::signal(SIGXFSZ, SIG_IGN);  // the write fails instead
}

mode_t new_file_mode() {
  const mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

}  // namespace

void OutputFile::keep_private(std::optional<gid_t> group) {
  const bool was_private = std::exchange(are_results_private, true);
  group_of_readers = !was_private || group == group_of_readers ? group : std::nullopt;
}

OutputFile::OutputFile(const std::string& path) : name_(path == "-" ? "standard output" : path) {
  struct stat status {};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (path == "-" || (exists && !S_ISREG(status.st_mode))) {
    const int descriptor = path == "-" ? dup(STDOUT_FILENO) : open(path.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor < 0) throw_system_error(name_, "write");
    is_terminal_ = isatty(descriptor) != 0;
    file_.emplace(descriptor, name_);
    return;
  }
  if (exists && access(path.c_str(), W_OK) != 0) throw_system_error(name_, "write");
  const std::filesystem::path target =
      exists ? std::filesystem::canonical(path) : std::filesystem::path(path);
  target_ = target;
  file_.emplace(create_draft(target.parent_path() / ".clprof-"));
  mode_ = exists ? status.st_mode & 0777 : new_file_mode();
}

OutputFile::~OutputFile() {
  if (!draft_.empty()) unlink(draft_.c_str());
  draft_to_remove = nullptr;
}

File OutputFile::create_draft(const std::string& prefix) {
  remove_draft_on_signals();
  std::string draft = prefix + "XXXXXX";
  const int descriptor = mkostemp(draft.data(), O_CLOEXEC);
  if (descriptor < 0) throw_system_error(name_, "create");
  draft_ = std::move(draft);
  draft_to_remove = draft_.c_str();
  return {descriptor, name_};
}

void OutputFile::write(std::string_view bytes) {
  if (is_terminal_) {  // by whole lines, so that no character is cut in two
    const size_t whole = bytes.rfind('\n') + 1;
    if (whole != 0)
      file_->write(harmless_on_terminal(std::exchange(open_line_, {}).append(bytes.substr(0, whole))));
    open_line_ += bytes.substr(whole);
    return;
  }
  while (bytes.size() >= 2 * kWriteSize) {
    file_->write(bytes.substr(0, kWriteSize));
    bytes.remove_prefix(kWriteSize);
  }
  file_->write(bytes);
}

const std::string& OutputFile::path_to_fill() {
  if (draft_.empty()) create_draft(scratch_folder() + "/clprof-");
  return draft_;
}

void OutputFile::commit() {
  if (target_.empty() && !draft_.empty()) {
    const File draft = File::open_to_read(draft_);
    std::string block(kWriteSize, '\0');
    uint64_t offset = 0;
    while (const size_t size = draft.read_at(block.data(), block.size(), offset)) {
      write({block.data(), size});
      offset += size;
    }
  }
  file_->write(harmless_on_terminal(open_line_));
  file_->close();
  if (target_.empty()) return;
  // Only now are all the inputs known. Until now the draft was its owner's alone.
  struct stat status {};
  const bool admits_group = stat(draft_.c_str(), &status) == 0 && group_of_readers == status.st_gid;
  chmod(draft_.c_str(), mode_ & (!are_results_private ? 0777 : admits_group ? 0770 : 0700));
  if (rename(draft_.c_str(), target_.c_str()) != 0) throw_system_error(name_, "replace");
  draft_to_remove = nullptr;
  draft_.clear();
}

}  // namespace clprof
