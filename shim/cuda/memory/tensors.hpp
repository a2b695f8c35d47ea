#pragma once

namespace clprof::shim::cuda {

// Starts to record the tensors of PyTorch's caching allocator, if that is loaded. Later calls are cheap.
void follow_tensors();

}  // namespace clprof::shim::cuda
