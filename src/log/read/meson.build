log_reader_dep = declare_dependency(
  link_with: static_library(
    'log_reader',
    files(
      'appendix.cpp',
      'checkpoint.cpp',
      'ending.cpp',
      'event_merge.cpp',
      'log_reader.cpp',
      'log_tail.cpp',
      'ring_index.cpp',
      'slots.cpp',
    ),
    link_with: log_format,
    dependencies: [support_dep],
  ),
  dependencies: [support_dep],
)
