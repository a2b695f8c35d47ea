shim_objects += static_library(
  'shim_python',
  files('cells.cpp', 'exit.cpp', 'objects.cpp', 'python.cpp', 'version.cpp'),
  dependencies: shim_dep,
  kwargs: in_shim,
).extract_all_objects(recursive: false)
