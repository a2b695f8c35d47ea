# They link only with Clang, in the build that `tools/dev fuzz` sets up.
fuzzer = {'link_args': '-fsanitize=fuzzer', 'build_by_default': false}

read_through = declare_dependency(
  link_with: static_library(
    'read_through',
    'read_through.cpp',
    dependencies: library_dep,
    build_by_default: false,
  ),
  dependencies: library_dep,
)

executable('log', 'log.cpp', dependencies: read_through, kwargs: fuzzer)
# These differ only in their seeds.
foreach name : ['legacy_log', 'trace', 'database']
  executable(name, 'foreign_file.cpp', dependencies: read_through, kwargs: fuzzer)
endforeach
executable('counters', 'counters.cpp', dependencies: library_dep, kwargs: fuzzer)
executable('live_log', 'live_log.cpp', dependencies: analysis_dep, kwargs: fuzzer)
foreach name : ['config', 'pattern']
  executable(name, name + '.cpp', dependencies: settings_dep, kwargs: fuzzer)
endforeach
