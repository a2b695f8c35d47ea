// Which files the user means.
#pragma once

#include <string>
#include <vector>

namespace clprof::input {

// Replaces each folder by the logs in it. Throws Error for a folder with none.
std::vector<std::string> expand_folders(const std::vector<std::string>& inputs);

// The newest log in the current folder, with the others of its run. Throws Error if there is none.
std::vector<std::string> newest_run();

// Whether some of these are logs that `newest_run` would keep apart, and not ranks of one job.
bool has_several_runs(const std::vector<std::string>& paths);

// The logs of each run that an input holds, the oldest run first. It is a log, a folder of logs, or a folder
// with a folder for each run. Throws Error if there are none.
std::vector<std::vector<std::string>> runs_in(const std::string& input);

// Those of `candidates` that were recorded under this CLPROF_RUN_ID.
std::vector<std::string> logs_of_run(const std::vector<std::string>& candidates, const std::string& run_id);

bool is_log(const std::string& path);

}  // namespace clprof::input
