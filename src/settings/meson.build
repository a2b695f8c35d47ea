settings_dep = declare_dependency(
  link_with: static_library(
    'settings',
    files('cupti_search.cpp', 'legacy.cpp', 'output_pattern.cpp', 'settings.cpp'),
    include_directories: src_include,
    kwargs: in_shim,
  ),
  include_directories: src_include,
)
