launch_dep = declare_dependency(
  link_with: static_library(
    'launch',
    files(
      'debugger.cpp',
      'guardian.cpp',
      'native_names.cpp',
      'processes.cpp',
      'preload.cpp',
      'program.cpp',
      'recording.cpp',
      'signal_witness.cpp',
      'trials/command_times.cpp',
      'trials/interruption.cpp',
      'trials/trials.cpp',
    ),
    cpp_args: '-DCLPROF_LIBRARY_FROM_BIN="@0@"'.format(library_from_bin),
    dependencies: [analysis_dep, cpp.find_library('dl')],
  ),
  dependencies: [analysis_dep],
)
