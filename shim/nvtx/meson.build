shim_objects += static_library(
  'shim_nvtx',
  files('injection.cpp', 'payloads.cpp', 'ranges.cpp', 'transfers.cpp'),
  dependencies: shim_dep,
  kwargs: in_shim,
).extract_all_objects(recursive: false)
