#include "input/imported/imported_file.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "support/error.hpp"
#include "support/file.hpp"
#include "support/units.hpp"

namespace clprof::input {

ImportedFile::ImportedFile(const Location& location, Progress& progress)
    : location_(location), progress_(progress), texts_(std::make_shared<Texts>(location.name())) {
  struct stat status {};
  if (stat(location.path.c_str(), &status) != 0) throw_system_error(location.path, "open");
  identity_ =
      status.st_ino * 0x9e3779b97f4a7c15 + status.st_dev + (location.member ? location.member->number : 0);
  report_ = {
      .path = location.name(),
      .file_size = location.member ? location.member->compressed_size : static_cast<uint64_t>(status.st_size),
      .is_imported = true};
}

ImportedInput& ImportedFile::process(uint32_t pid) {
  if (const auto known = processes_.find(pid); known != processes_.end()) return *known->second;
  if (processes_.size() == kMostProcesses)
    throw Error("{}: has over {} processes, which is too many", path(), kMostProcesses);
  ImportedInput& input = *(processes_[pid] = std::make_unique<ImportedInput>(texts_, path()));
  input.process.pid = pid;
  return input;
}

void ImportedFile::drop_bystanders() {
  const auto is_bystander = [](const auto& each) { return !each.second->uses_a_device(); };
  if (!std::ranges::all_of(processes_, is_bystander)) std::erase_if(processes_, is_bystander);
}

void ImportedFile::note(std::vector<std::string>& list, const std::string& text) {
  if (std::ranges::count(list, text) == 0) list.push_back(text);
}

std::vector<std::unique_ptr<ImportedInput>> ImportedFile::finish() {
  if (processes_.empty()) process();
  if (damaged_ != 0)
    gap(fmt::format("{} of the host with no valid times left out", counted(damaged_, "event")));
  if (texts_->has_too_many_shapes())
    notice("has over 65,536 different shapes; later ones are not told apart");
  std::vector<std::unique_ptr<ImportedInput>> inputs;
  for (auto& [pid, input] : processes_) {
    input->finish(report_, identity_);
    inputs.push_back(std::move(input));
  }
  return inputs;
}

}  // namespace clprof::input
