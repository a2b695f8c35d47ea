libiberty = cpp.find_library('iberty', has_headers: 'libiberty/demangle.h', required: false)

symbols_dep = declare_dependency(
  link_with: static_library(
    'symbols',
    files(
      'attribution.cpp',
      'awaits.cpp',
      'names.cpp',
      'owners.cpp',
      'skipping.cpp',
      'source_text.cpp',
      'symbols.cpp',
      'wrappers.cpp',
    ),
    cpp_args: '-DCLPROF_HAS_LIBIBERTY=@0@'.format(libiberty.found().to_int()),
    dependencies: [model_dep, libiberty, dependency('libdw')],
  ),
  dependencies: [model_dep],
)
