shim_objects += static_library(
  'shim_stacks',
  files(
    'breakpoint.cpp',
    'capture.cpp',
    'modules.cpp',
    'python.cpp',
    'stack_tree.cpp',
    'torch_operators.cpp',
    'unwinder.cpp',
  ),
  dependencies: shim_core_dep,
  kwargs: in_shim,
).extract_all_objects(recursive: false)
