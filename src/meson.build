src_include = include_directories('.')

# These two serve the shim as well.
subdir('log')
subdir('settings')

# The rest is one library, so that all of it shares one precompiled header. Each folder adds its sources.
library_sources = log_reader_sources
foreach folder : ['support', 'model', 'symbols', 'input', 'analysis', 'export', 'report']
  subdir(folder)
endforeach

fmt = dependency('fmt')
json = dependency('nlohmann_json')
sqlite = dependency('sqlite3')
libiberty = cpp.find_library('iberty', has_headers: 'libiberty/demangle.h', required: false)

library_dep = declare_dependency(
  link_with: static_library(
    'clprof_tool',
    library_sources,
    cpp_args: [version_define, '-DCLPROF_HAS_LIBIBERTY=@0@'.format(libiberty.found().to_int())],
    link_with: log_format,
    dependencies: [settings_dep, fmt, json, libiberty, sqlite, threads, dependency('libdw')],
  ),
  dependencies: [settings_dep, fmt, json, threads],
)
