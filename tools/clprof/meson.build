tool = executable(
  'clprof',
  files(
    'bash_completion.cpp',
    'convert.cpp',
    'debug.cpp',
    'doctor.cpp',
    'doctor_child.cpp',
    'doctor_cuda.cpp',
    'doctor_opencl.cpp',
    'explain.cpp',
    'explain_view.cpp',
    'info.cpp',
    'inputs.cpp',
    'launch.cpp',
    'main.cpp',
    'man_page.cpp',
    'parquet_handover.cpp',
    'reference.cpp',
    'report.cpp',
    'run.cpp',
    'source_text.cpp',
    'steps_view.cpp',
    'summary.cpp',
    'summary_view.cpp',
    'table.cpp',
    'terminal.cpp',
  ),
  cpp_args: [version_define, cuda_define, '-DCLPROF_LIBRARY_FROM_BIN="@0@"'.format(library_from_bin)],
  dependencies: [
    export_dep,
    report_dep,
    settings_dep,
    cpp.find_library('dl'),
    dependency('CLI11'),
  ],
  install: true,
)

foreach flag, place : {
  'man-page': [man_dir / 'man1', 'clprof.1'],
  'completion': [share_dir / 'bash-completion/completions', 'clprof.bash'],
}
  custom_target(flag, command: [tool, '--' + flag], capture: true, output: place[1], install: true, install_dir: place[0])
endforeach
