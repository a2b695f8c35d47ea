library_sources += files(
  'filter.cpp',
  'model.cpp',
  'trace.cpp',
)
