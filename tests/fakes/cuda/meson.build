# They define CUDA's own names, and must call their own definitions, not the shim's. They are optimized, since the
# PyTorch benchmark runs on them.
stand_in = {'dependencies': [cuda_headers_dep, threads, dl], 'override_options': ['optimization=2']}
own_calls = ['-Wl,-Bsymbolic']
# NVIDIA's libraries give each symbol their own name as its version.
versioned = own_calls + ['-Wl,--default-symver']

fake_cuda = shared_library(
  'cuda',
  files(
    'driver_code.cpp',
    'driver_events.cpp',
    'driver_memory.cpp',
    'driver_objects.cpp',
    'driver_state.cpp',
    'driver_work.cpp',
  ),
  soversion: '1',
  link_args: own_calls,
  kwargs: stand_in,
)
fake_cuda_dep = declare_dependency(
  link_with: fake_cuda,
  include_directories: include_directories('.'),
  dependencies: cuda_headers_dep,
)

fake_cupti_core = static_library('fake_cupti_core', files('cupti_activity.cpp', 'cupti_api.cpp'), kwargs: stand_in)
fake_cupti = {}
foreach release, library : {
  '11': ['cupti-older11', '11'],
  '12': ['cupti-older12', '12'],
  '13': ['cupti', '13'],
  '135': ['cupti-newer', '13'],
}
  fake_cupti += {
    release: shared_library(
      library[0],
      'cupti_release.cpp',
      release == '135' ? 'cupti_per_subscriber.cpp' : [],
      soversion: library[1],
      cpp_args: '-DCUPTI_RELEASE=' + release,
      link_whole: fake_cupti_core,
      link_with: fake_cuda,
      link_args: versioned,
      kwargs: stand_in,
    ),
  }
endforeach

# The runtime is that of CUDA 13, as PyTorch's wheels have it.
has_fake_runtime = cpp.compiles(
  '#include <cuda_runtime_api.h>\nstatic_assert(CUDART_VERSION / 1000 == 13);',
  args: cuda_args,
  name: 'the headers of the CUDA 13 runtime',
)
if has_fake_runtime
  fake_runtime = shared_library(
    'cudart',
    files('runtime_devices.cpp', 'runtime_work.cpp'),
    soversion: '13',
    link_with: fake_cuda,
    link_args: versioned,
    kwargs: stand_in,
  )
  # As in the real ones, an entry point keeps its frame.
  framed = '-fno-optimize-sibling-calls'
  static_library('stand_in_libraries', 'libraries.cpp', cpp_args: framed, pic: true, kwargs: stand_in)
endif
