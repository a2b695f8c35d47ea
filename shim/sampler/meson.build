shim_objects += static_library(
  'shim_sampler',
  files(
    'backend.cpp',
    'host_sampler.cpp',
    'native/frame_rules.cpp',
    'native/native_unwinder.cpp',
    'native/snapshot.cpp',
    'own_memory.cpp',
    'python/line_table.cpp',
    'python/python_codes.cpp',
    'python/python_threads.cpp',
    'scheduler.cpp',
    'thread_reader.cpp',
    'thread_watch.cpp',
  ),
  dependencies: shim_dep,
  kwargs: in_shim,
).extract_all_objects(recursive: false)
