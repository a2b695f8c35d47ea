analysis_dep = declare_dependency(
  link_with: static_library(
    'analysis',
    files('busy_time.cpp', 'completeness.cpp', 'distribution.cpp', 'ranks.cpp', 'summary.cpp'),
    dependencies: trace_dep,
  ),
  dependencies: trace_dep,
)
