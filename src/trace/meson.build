trace_dep = declare_dependency(
  link_with: static_library(
    'trace',
    files(
      'clock_fit.cpp',
      'discovery.cpp',
      'filter.cpp',
      'log_definitions.cpp',
      'log_joiner.cpp',
      'log_source.cpp',
      'model.cpp',
      'placement.cpp',
      'trace.cpp',
    ),
    dependencies: log_reader_dep,
  ),
  dependencies: support_dep,
)
