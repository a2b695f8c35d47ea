shim_objects += static_library(
  'shim_torch',
  files(
    'backward.cpp',
    'library.cpp',
    'module_names.cpp',
    'operators.cpp',
    'regions.cpp',
    'shapes.cpp',
    'symbols.cpp',
  ),
  dependencies: shim_dep,
  kwargs: in_shim,
).extract_all_objects(recursive: false)
