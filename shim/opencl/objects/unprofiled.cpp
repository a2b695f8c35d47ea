#include "opencl/objects/unprofiled.hpp"

#include <map>

#include "core/basics/per_process.hpp"
#include "core/thread/own_time.hpp"

namespace clprof::shim::opencl {
namespace {

using Question = std::tuple<cl_device_id, cl_profiling_info, bool>;
CLPROF_PER_PROCESS Lazy<Guarded<std::map<Question, UnprofiledAnswer>>> answers;

// The wait is bounded, since the host may be in a callback, which holds the driver up.
UnprofiledAnswer try_out(const Driver& cl, const Queue& like, cl_profiling_info what, bool lacks_room) {
  const log::QuietScope quiet;
  const OwnTime own_time("clprof: trying a queue with no profiling");
  UnprofiledAnswer answer;
  cl_command_queue queue = cl.clCreateCommandQueue(like.context, like.device, 0, nullptr);
  if (!queue) return answer;
  if (cl_event marker = nullptr; cl.clEnqueueMarkerWithWaitList(queue, 0, nullptr, &marker) == CL_SUCCESS) {
    cl.clFlush(queue);
    const auto status = [&] {
      return query<cl_int>(cl, &Driver::clGetEventInfo, marker, CL_EVENT_COMMAND_EXECUTION_STATUS);
    };
    for (const uint64_t deadline = now() + 200 * kMillisecond; status() > CL_COMPLETE && now() < deadline;)
      sleep_for(kMillisecond / 20);
    cl_ulong time = 0;
    answer.status = cl.clGetEventProfilingInfo(marker, what, lacks_room ? 1 : sizeof time, &time, nullptr);
    answer.is_zero = time == 0;
    cl.clReleaseEvent(marker);
  }
  cl.clReleaseCommandQueue(queue);
  return answer;
}

}  // namespace

UnprofiledAnswer unprofiled_answer(const Driver& cl, const Queue& like, cl_profiling_info what,
                                   bool lacks_room) {
  UnprofiledAnswer answer;
  guarded([&] {
    const Question question{like.device, what, lacks_room};
    auto& [mutex, known] = answers.get();
    std::unique_lock lock(mutex);
    if (const auto found = known.find(question); found != known.end()) return void(answer = found->second);
    lock.unlock();
    answer = try_out(cl, like, what, lacks_room);
    lock.lock();
    known[question] = answer;
  });
  return answer;
}

}  // namespace clprof::shim::opencl
