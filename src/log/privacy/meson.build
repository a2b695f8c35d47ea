privacy_dep = declare_dependency(
  link_with: static_library(
    'privacy',
    files('command_redaction.cpp', 'readers.cpp', 'source_redaction.cpp'),
    include_directories: src_include,
    kwargs: in_shim,
  ),
)
