opencl_target = in_shim + {
  # Otherwise the standard library's templates count as replaceable, and are not inlined. Packing the
  # values of a launch into vectors only adds instructions.
  'cpp_args': ['-fno-semantic-interposition', '-fno-plt', '-fno-tree-slp-vectorize'],
  'dependencies': shim_dep,
}

shim_objects += static_library(
  'shim_opencl',
  files(
    'backend.cpp',
    'enqueue.cpp',
    'events/pending.cpp',
    'events/waits.cpp',
    'extensions/command_buffers.cpp',
    'extensions/list.cpp',
    'extensions/wrappers.cpp',
    'hooks/allocations.cpp',
    'hooks/commands.cpp',
    'hooks/host_calls.cpp',
    'hooks/queues.cpp',
    'objects/devices.cpp',
    'objects/kernels.cpp',
    'objects/memory.cpp',
    'objects/placement.cpp',
    'objects/queues.cpp',
    'objects/unprofiled.cpp',
  ),
  kwargs: opencl_target,
).extract_all_objects(recursive: false)

# A unit of their own: the entry points inline all that they can see, which must not be all the hooks.
shim_objects += static_library(
  'shim_opencl_routes',
  files('routes/dlsym_route.cpp', 'routes/exports.cpp', 'routes/layer.cpp', 'routes/routes.cpp'),
  kwargs: opencl_target,
).extract_all_objects(recursive: false)
