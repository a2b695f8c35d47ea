shim_objects += static_library(
  'shim_launch',
  files('breakpoint.cpp'),
  dependencies: shim_dep,
  kwargs: in_shim,
).extract_all_objects(recursive: false)
