// Like every library with kernels, it registers them while it is being loaded.
#include "control.hpp"

[[gnu::constructor]] static void register_kernels() { fake_cuda::register_code(); }
