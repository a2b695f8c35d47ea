#include "support/notice.hpp"

#include <cstdio>

#include "support/error.hpp"
#include "support/text.hpp"

namespace clprof {

void notice(std::string_view message) {
  std::fputs(("clprof: " + printable(message) + "\n").c_str(), stderr);
}

void tell(const Notices& notices) {
  for (const std::string& each : notices) notice(each);
}

int exit_status_of(const std::function<int()>& work) {
  try {
    return work();
  } catch (const UsageError& error) {
    notice(std::string(error.what()) + " (see --help)");
    return kBadUsage;
  } catch (const std::bad_alloc&) {
    std::fputs(
        "clprof: out of memory. The need grows with the number of different kernels, call stacks and logs: "
        "read fewer logs at a time, or allow more memory (ulimit -v, or the job's limit)\n",
        stderr);
  } catch (const std::exception& error) {
    notice(error.what());
  }
  return kFailed;
}

}  // namespace clprof
