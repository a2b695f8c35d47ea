settings_dep = declare_dependency(
  link_with: static_library(
    'settings',
    files('output_pattern.cpp', 'settings.cpp'),
    include_directories: src_include,
    kwargs: in_shim,
  ),
  include_directories: src_include,
)
