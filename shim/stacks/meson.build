shim_objects += static_library(
  'shim_stacks',
  files('call_order.cpp', 'capture.cpp', 'stack_tree.cpp'),
  dependencies: shim_dep,
  kwargs: in_shim,
).extract_all_objects(recursive: false)
