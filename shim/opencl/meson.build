if not cpp.has_header('CL/cl_icd.h')
  error('CL/cl_icd.h is missing: install opencl-headers, or run tools/dev build')
endif

shim_opencl = static_library(
  'shim_opencl',
  files(
    'backend.cpp',
    'command_buffers.cpp',
    'command_hooks.cpp',
    'devices.cpp',
    'dlsym_route.cpp',
    'enqueue.cpp',
    'exports.cpp',
    'extension_list.cpp',
    'extension_wrappers.cpp',
    'host_hooks.cpp',
    'kernels.cpp',
    'layer.cpp',
    'memory.cpp',
    'pending.cpp',
    'queue_hooks.cpp',
    'queues.cpp',
    'routes.cpp',
  ),
  # Otherwise the standard library's templates count as replaceable, and are not inlined.
  cpp_args: ['-fno-semantic-interposition', '-fno-plt'],
  dependencies: shim_core_dep,
  kwargs: in_shim,
)
