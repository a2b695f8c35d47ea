sqlite = dependency('sqlite3')
libiberty = cpp.find_library('iberty', has_headers: 'libiberty/demangle.h', required: false)

trace_dep = declare_dependency(
  link_with: static_library(
    'trace',
    files(
      'attribution.cpp',
      'clock_fit.cpp',
      'cuda_call_names.cpp',
      'derived_names.cpp',
      'discovery.cpp',
      'filter.cpp',
      'foreign_database.cpp',
      'imported_source.cpp',
      'input_formats.cpp',
      'legacy_lines.cpp',
      'legacy_source.cpp',
      'live_log.cpp',
      'live_run.cpp',
      'log_definitions.cpp',
      'log_joiner.cpp',
      'log_source.cpp',
      'log_stacks.cpp',
      'model.cpp',
      'names.cpp',
      'nvprof_source.cpp',
      'open_ranges.cpp',
      'placement.cpp',
      'symbols.cpp',
      'torch_modules.cpp',
      'trace.cpp',
    ),
    cpp_args: '-DCLPROF_HAS_LIBIBERTY=@0@'.format(libiberty.found().to_int()),
    dependencies: [log_reader_dep, settings_dep, libiberty, sqlite, dependency('libdw')],
  ),
  dependencies: [settings_dep, support_dep],
)
