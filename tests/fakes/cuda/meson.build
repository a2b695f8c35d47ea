# They define CUDA's own names, and must call their own definitions, not the shim's.
stand_in = {
  'dependencies': [cuda_headers_dep, threads, dl],
  'link_args': '-Wl,-Bsymbolic',
  'override_options': ['optimization=0'],
}

fake_cuda = shared_library(
  'cuda',
  files('driver_objects.cpp', 'driver_state.cpp', 'driver_work.cpp'),
  soversion: '1',
  kwargs: stand_in,
)
fake_cuda_dep = declare_dependency(
  link_with: fake_cuda,
  include_directories: include_directories('.'),
  dependencies: cuda_headers_dep,
)

fake_cupti_core = static_library('fake_cupti_core', files('cupti_activity.cpp', 'cupti_api.cpp'), kwargs: stand_in)
fake_cupti = {}
foreach major : ['11', '12', '13']
  library = shared_library(
    major == '13' ? 'cupti' : 'cupti-older' + major,
    'cupti_release.cpp',
    soversion: major,
    cpp_args: '-DCUPTI_MAJOR=' + major,
    link_whole: fake_cupti_core,
    link_with: fake_cuda,
    kwargs: stand_in,
  )
  fake_cupti += {major: library}
endforeach
