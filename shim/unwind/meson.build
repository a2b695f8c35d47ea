shim_objects += static_library(
  'shim_unwind',
  files('entry_points.cpp', 'modules.cpp', 'trails.cpp', 'unwinder.cpp'),
  dependencies: shim_dep,
  kwargs: in_shim,
).extract_all_objects(recursive: false)
