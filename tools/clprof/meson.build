tool = executable(
  'clprof',
  files(
    'main.cpp',
    'arguments/change_flags.cpp',
    'arguments/input_flags.cpp',
    'commands/compare.cpp',
    'commands/convert.cpp',
    'commands/debug.cpp',
    'commands/diff.cpp',
    'commands/doctor.cpp',
    'commands/explain.cpp',
    'commands/forecast.cpp',
    'commands/info.cpp',
    'commands/kernel.cpp',
    'commands/memory.cpp',
    'commands/report.cpp',
    'commands/run.cpp',
    'commands/summary.cpp',
    'commands/top.cpp',
    'manual/bash_completion.cpp',
    'manual/man_page.cpp',
    'manual/reference.cpp',
    'terminal/screen.cpp',
    'terminal/terminal.cpp',
  ),
  cpp_args: version_define,
  dependencies: [library_dep, dependency('CLI11')],
  install: true,
)

foreach flag, place : {
  'man-page': [man_dir / 'man1', 'clprof.1'],
  'completion': [share_dir / 'bash-completion/completions', 'clprof.bash'],
}
  custom_target(flag, command: [tool, '--' + flag], capture: true, output: place[1], install: true, install_dir: place[0])
endforeach
