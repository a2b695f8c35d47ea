shim_opencl = static_library(
  'shim_opencl',
  files(
    'backend.cpp',
    'devices.cpp',
    'enqueue.cpp',
    'kernels.cpp',
    'memory.cpp',
    'pending.cpp',
    'queues.cpp',
    'unprofiled.cpp',
    'extensions/command_buffers.cpp',
    'extensions/list.cpp',
    'extensions/wrappers.cpp',
    'hooks/commands.cpp',
    'hooks/host_calls.cpp',
    'hooks/queues.cpp',
    'routes/dlsym_route.cpp',
    'routes/exports.cpp',
    'routes/layer.cpp',
    'routes/routes.cpp',
  ),
  # Otherwise the standard library's templates count as replaceable, and are not inlined. Packing the
  # values of a launch into vectors only adds instructions.
  cpp_args: ['-fno-semantic-interposition', '-fno-plt', '-fno-tree-slp-vectorize'],
  dependencies: shim_stacks_dep,
  kwargs: in_shim,
)
