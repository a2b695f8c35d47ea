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
    'unprofiled.cpp',
  ),
  # Otherwise the standard library's templates count as replaceable, and are not inlined. Packing the
  # values of a launch into vectors only adds instructions.
  cpp_args: ['-fno-semantic-interposition', '-fno-plt', '-fno-tree-slp-vectorize'],
  dependencies: shim_stacks_dep,
  kwargs: in_shim,
)
