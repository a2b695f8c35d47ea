# The tool finds the library from its own place, so that an installed tree can be moved.
library_from_bin = run_command(
  'realpath',
  '--canonicalize-missing',
  '--no-symlinks',
  '--relative-to=' + get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('libdir'),
  check: true,
).stdout().strip()

tool = executable(
  'clprof',
  files(
    'convert.cpp',
    'debug.cpp',
    'doctor.cpp',
    'doctor_child.cpp',
    'doctor_cuda.cpp',
    'doctor_opencl.cpp',
    'info.cpp',
    'inputs.cpp',
    'launch.cpp',
    'main.cpp',
    'parquet_handover.cpp',
    'run.cpp',
    'source_text.cpp',
    'summary.cpp',
    'summary_view.cpp',
    'table.cpp',
    'terminal.cpp',
  ),
  cpp_args: [version_define, cuda_define, '-DCLPROF_LIBRARY_FROM_BIN="@0@"'.format(library_from_bin)],
  dependencies: [
    analysis_dep,
    export_dep,
    settings_dep,
    cpp.find_library('dl'),
    dependency('CLI11'),
    dependency('nlohmann_json'),
  ],
  install: true,
)
