library_sources += files(
  'attribution.cpp',
  'names.cpp',
  'source_text.cpp',
  'symbols.cpp',
)
