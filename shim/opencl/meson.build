opencl_target = in_shim + {
  # Otherwise the standard library's templates count as replaceable, and are not inlined. Packing the
  # values of a launch into vectors only adds instructions.
  'cpp_args': ['-fno-semantic-interposition', '-fno-plt', '-fno-tree-slp-vectorize'],
  'dependencies': shim_stacks_dep,
}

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
    'waits.cpp',
    'extensions/command_buffers.cpp',
    'extensions/list.cpp',
    'extensions/wrappers.cpp',
    'hooks/allocations.cpp',
      'hooks/commands.cpp',
    'hooks/host_calls.cpp',
    'hooks/queues.cpp',
  ),
  kwargs: opencl_target,
)

# A unit of their own: the entry points inline all that they can see, which must not be all the hooks.
shim_opencl_routes = static_library(
  'shim_opencl_routes',
  files('routes/dlsym_route.cpp', 'routes/exports.cpp', 'routes/layer.cpp', 'routes/routes.cpp'),
  kwargs: opencl_target,
)
