// What differs between releases. Built once for each CUPTI_RELEASE.
#include "cupti.hpp"

#if CUPTI_RELEASE == 11
const fake_cuda::Release fake_cuda::kRelease{18, 677, 200, 88, false};
#elif CUPTI_RELEASE == 12
const fake_cuda::Release fake_cuda::kRelease{28, 784, 208, 96};
#elif CUPTI_RELEASE == 13
const fake_cuda::Release fake_cuda::kRelease{130001, 807, 216, 96};

// Under another name, since only newer headers declare it.
CUptiResult subscribe_v2(CUpti_SubscriberHandle*, CUpti_CallbackFunc, void*, void*) asm("cuptiSubscribe_v2");
CUptiResult subscribe_v2(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* user_data,
                         void*) {
  return cuptiSubscribe(handle, callback, user_data);
}
#else
const fake_cuda::Release fake_cuda::kRelease{130500, 877, 216, 96};
#endif
