# Only spdlog's headers are used: its shared library would replace, or clash with, the host's own.
shim_core = static_library(
  'shim_core',
  files(
    'create_log.cpp',
    'diagnostics.cpp',
    'fork_gate.cpp',
    'hidden_process.cpp',
    'idle_rank.cpp',
    'launcher.cpp',
    'legacy_log.cpp',
    'libraries.cpp',
    'lifecycle.cpp',
    'options.cpp',
    'own_time.cpp',
    'patching.cpp',
    'private_library.cpp',
    'process.cpp',
    'safe_memory.cpp',
    'session.cpp',
    'site.cpp',
    'site_table.cpp',
    'spare_stack.cpp',
    'thread_log.cpp',
    'window.cpp',
  ),
  cpp_args: ['-DSPDLOG_FMT_EXTERNAL', '-DFMT_HEADER_ONLY', version_define, '-DCLPROF_BIN_FROM_LIBRARY="@0@"'.format(bin_from_library)],
  include_directories: shim_include,
  dependencies: [log_writer_dep, settings_dep],
  kwargs: in_shim,
)

shim_core_dep = declare_dependency(
  include_directories: shim_include,
  dependencies: [log_writer_dep, settings_dep],
)
