# They link only with Clang, in the build that `tools/dev fuzz` sets up.
fuzzer = {'link_args': '-fsanitize=fuzzer', 'build_by_default': false}

read_through = declare_dependency(
  link_with: static_library(
    'read_through',
    'read_through.cpp',
    dependencies: [analysis_dep, export_dep, json],
    build_by_default: false,
  ),
  dependencies: [analysis_dep, export_dep, settings_dep],
)

foreach name : ['log', 'legacy_log']
  executable(name, name + '.cpp', dependencies: read_through, kwargs: fuzzer)
endforeach
foreach name : ['config', 'pattern']
  executable(name, name + '.cpp', dependencies: settings_dep, kwargs: fuzzer)
endforeach
