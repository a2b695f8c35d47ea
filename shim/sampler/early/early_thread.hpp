// Under `clprof run`, samples the main thread from load until the log opens. The process may never use a GPU,
// so the thread ends before anything that needs a process of one thread.
#pragma once

#include "sampler/sample_sink.hpp"

namespace clprof::shim::sampler {

void start_early_thread();
// Ends it, and hands over what it has found. Only the first call has anything.
void pass_on_early_samples(SampleSink& sink);

}  // namespace clprof::shim::sampler
