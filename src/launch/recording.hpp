// Recording a program, and finding what it has left.
#pragma once

#include "launch/program.hpp"

namespace clprof::launch {

struct Recording {
  Ending ending;
  std::string pattern;  // of its logs' paths
  std::string run_id;
};

// Runs the program under the library, with the settings of our own environment. `output` is CLPROF_OUTPUT's
// value.
Recording record(const std::vector<std::string>& program, const std::string& output, Guardian& guardian,
                 Role role = Role::only_program);

// Saves what a killed program left unwritten, finds its logs, and notes in them how it ended. Throws an Error
// that says why there are none, unless the program could not be started, which has been said.
std::vector<std::string> gather_logs(const Recording& recording);

}  // namespace clprof::launch
