// Built twice, to give two libraries with the same layout and different lines.
#include "tagged.hpp"

extern "C" void library_step(const Device& device) {
#ifdef OTHER_LINE
  LAUNCH_TAGGED(device);
#else
  LAUNCH_TAGGED(device);
#endif
}
