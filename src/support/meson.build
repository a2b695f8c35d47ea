support_dep = declare_dependency(
  link_with: static_library(
    'support',
    files(
      'cut_apart.cpp',
      'file.cpp',
      'notice.cpp',
      'output_file.cpp',
      'progress.cpp',
      'spool.cpp',
      'text.cpp',
      'units.cpp',
    ),
    include_directories: src_include,
    dependencies: [fmt],
  ),
  include_directories: src_include,
  dependencies: [fmt],
)
