doctor_dep = declare_dependency(
  link_with: static_library(
    'doctor',
    files(
      'checkup.cpp',
      'child.cpp',
      'cuda.cpp',
      'opencl.cpp',
    ),
    cpp_args: cuda_define,
    dependencies: [launch_dep, cpp.find_library('dl')],
  ),
  dependencies: [launch_dep],
)
