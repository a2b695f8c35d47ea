sqlite = dependency('sqlite3')

export_dep = declare_dependency(
  link_with: static_library(
    'export',
    files(
      'csv.cpp',
      'csv_text.cpp',
      'exporter.cpp',
      'folded.cpp',
      'nvprof_schema.cpp',
      'nvvp.cpp',
      'nvvp_rows.cpp',
      'pstats.cpp',
      'sqlite.cpp',
    ),
    dependencies: [trace_dep, sqlite],
  ),
  dependencies: trace_dep,
)
