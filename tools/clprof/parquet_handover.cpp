#include "parquet_handover.hpp"

#include <unistd.h>

#include <filesystem>

#include "support/error.hpp"
#include "support/file.hpp"

namespace clprof::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kTool = "clprof-parquet";

// A job as words, and back. It goes by what Inputs declares, so a new filter is passed on with no change
// here.
class JobWords final : public Arguments {
 public:
  explicit JobWords(ParquetJob& job) {
    values_["-o"] = &job.output;
    job.inputs.declare(*this);
  }

  void flag(const std::string& name, bool& target, const std::string&) override { flags_[name] = &target; }
  void option(const std::string& name, std::string& target, const std::string&, const std::string&) override {
    values_[name] = &target;
  }
  void options(const std::string& name, std::vector<std::string>& target, const std::string&,
               const std::string&) override {
    lists_[name] = &target;
  }
  void choice(const std::string& name, std::string& target, const std::vector<std::string>&,
              const std::string&) override {
    values_[name] = &target;
  }
  void positionals(const std::string&, std::vector<std::string>& target, const std::string&) override {
    inputs_ = &target;
  }
  void program(std::vector<std::string>&) override {}

  std::vector<std::string> write() const {
    std::vector<std::string> words;
    for (const auto& [name, is_set] : flags_) {
      if (*is_set) words.push_back(name);
    }
    for (const auto& [name, value] : values_) words.insert(words.end(), {name, *value});
    for (const auto& [name, list] : lists_) {
      for (const std::string& value : *list) words.insert(words.end(), {name, value});
    }
    words.emplace_back("--");
    words.insert(words.end(), inputs_->begin(), inputs_->end());
    return words;
  }

  // False if `write` could not have made these words.
  bool read(const std::vector<std::string>& words) {
    for (auto word = words.begin(); word != words.end(); ++word) {
      const std::string& name = *word;
      const bool has_value = word + 1 != words.end();
      if (name == "--") {
        inputs_->assign(word + 1, words.end());
        return true;
      }
      if (flags_.contains(name)) {
        *flags_[name] = true;
      } else if (has_value && values_.contains(name)) {
        *values_[name] = *++word;
      } else if (has_value && lists_.contains(name)) {
        lists_[name]->push_back(*++word);
      } else {
        return false;
      }
    }
    return false;
  }

 private:
  std::map<std::string, bool*> flags_;
  std::map<std::string, std::string*> values_;
  std::map<std::string, std::vector<std::string>*> lists_;
  std::vector<std::string>* inputs_ = nullptr;
};

std::string tool_path() {
  const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path();
  // The second is its place in a build folder.
  for (const fs::path& path : {folder / kTool, folder.parent_path() / "parquet" / kTool}) {
    if (std::error_code ignored; fs::is_regular_file(path, ignored)) return path;
  }
  throw Error(
      "{}: not found. Parquet needs this optional program: build it with 'tools/dev parquet', or with Apache "
      "Arrow and -Dparquet=enabled, and install again",
      (folder / kTool).string());
}

}  // namespace

void become_parquet_tool(ParquetJob job) {
  std::string tool = tool_path();
  std::vector<std::string> words = JobWords(job).write();
  std::vector<char*> arguments{tool.data()};
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execv(tool.c_str(), arguments.data());
  throw_system_error(tool, "run");
}

ParquetJob parse_parquet_job(const std::vector<std::string>& words) {
  ParquetJob job;
  if (!JobWords(job).read(words) || job.output.empty())
    throw UsageError("{} is run by: clprof convert INPUT --to parquet -o OUT", kTool);
  return job;
}

}  // namespace clprof::cli
