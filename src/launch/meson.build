launch_dep = declare_dependency(
  link_with: static_library(
    'launch',
    files(
      'debugger.cpp',
      'preload.cpp',
      'program.cpp',
      'recording.cpp',
      'signal_witness.cpp',
    ),
    cpp_args: '-DCLPROF_LIBRARY_FROM_BIN="@0@"'.format(library_from_bin),
    dependencies: [input_dep, cpp.find_library('dl')],
  ),
  dependencies: [input_dep],
)
