log_reader_dep = declare_dependency(
  link_with: static_library(
    'log_reader',
    files(
      'appendix.cpp',
      'checkpoint.cpp',
      'chunk_index.cpp',
      'ending.cpp',
      'log_reader.cpp',
      'slots.cpp',
    ),
    link_with: log_format,
    dependencies: [support_dep],
  ),
  dependencies: [support_dep],
)
