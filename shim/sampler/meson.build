shim_objects += static_library(
  'shim_sampler',
  files(
    'backend.cpp',
    'host_sampler.cpp',
    'line_table.cpp',
    'own_memory.cpp',
    'python_codes.cpp',
    'python_threads.cpp',
    'scheduler.cpp',
    'thread_watch.cpp',
  ),
  dependencies: shim_dep,
  kwargs: in_shim,
).extract_all_objects(recursive: false)
