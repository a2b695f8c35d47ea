shim_objects += static_library(
  'shim_sources',
  files('source_files.cpp', 'sources.cpp'),
  dependencies: shim_dep,
  kwargs: in_shim,
).extract_all_objects(recursive: false)
