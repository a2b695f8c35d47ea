shim_objects += static_library(
  'shim_mpi',
  files('backend.cpp', 'calls.cpp', 'communicators.cpp', 'early_calls.cpp', 'functions.cpp', 'library.cpp', 'requests.cpp'),
  dependencies: shim_dep,
  kwargs: in_shim,
).extract_all_objects(recursive: false)
