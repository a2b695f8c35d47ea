library_sources += files(
  'file.cpp',
  'output_file.cpp',
  'progress.cpp',
  'text.cpp',
  'units.cpp',
)
