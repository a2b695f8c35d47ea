shim_objects += static_library(
  'shim_api',
  files('header.cpp', 'python.cpp'),
  dependencies: shim_dep,
  kwargs: in_shim,
).extract_all_objects(recursive: false)

install_data('clprof.h', 'clprof.f90', install_dir: include_dir)
