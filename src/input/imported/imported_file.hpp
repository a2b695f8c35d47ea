#pragma once

#include "input/imported/imported_input.hpp"
#include "input/text/text_file.hpp"

namespace clprof::input {

// Another profiler's file, as its reader fills it in.
class ImportedFile {
 public:
  static constexpr size_t kMostProcesses = 4096;

  ImportedFile(const Location& location, Progress& progress);

  const Location& location() const { return location_; }
  const std::string& path() const { return report_.path; }
  Texts& texts() { return *texts_; }
  // In bytes of the file.
  Progress& progress() { return progress_; }
  // It is added at the first use. A file of one process may give any number.
  ImportedInput& process(uint32_t pid = 0);
  // Leaves out the processes that use no device, unless none does.
  void drop_bystanders();
  const std::map<uint32_t, std::unique_ptr<ImportedInput>>& processes() const { return processes_; }
  // Adds it to the process, or counts it as damaged.
  void add(ImportedInput& input, const Span& span) { damaged_ += !input.add(span); }

  // See InputReport. Each is said once.
  void set_format(std::string format) { report_.format = std::move(format); }
  void gap(const std::string& text) { note(report_.gaps, text); }
  const std::vector<std::string>& gaps() const { return report_.gaps; }
  void notice(const std::string& text) { note(report_.notices, path() + ": " + text); }
  void lacks(const std::string& text) { note(report_.lacks, text); }

  // Call once.
  std::vector<std::unique_ptr<ImportedInput>> finish();

 private:
  static void note(std::vector<std::string>& list, const std::string& text);

  Location location_;
  InputReport report_;
  uint64_t identity_ = 0;
  uint64_t damaged_ = 0;
  Progress& progress_;
  std::shared_ptr<Texts> texts_;
  std::map<uint32_t, std::unique_ptr<ImportedInput>> processes_;
};

}  // namespace clprof::input
