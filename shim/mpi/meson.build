shim_objects += static_library(
  'shim_mpi',
  files('backend.cpp', 'calls.cpp', 'groups.cpp'),
  dependencies: shim_dep,
  kwargs: in_shim,
).extract_all_objects(recursive: false)
