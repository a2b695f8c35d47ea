# Only spdlog's headers are used: its shared library would replace, or clash with, the host's own.
shim_core = static_library(
  'shim_core',
  files(
    'create_log.cpp',
    'diagnostics.cpp',
    'legacy_log.cpp',
    'lifecycle.cpp',
    'on_demand.cpp',
    'options.cpp',
    'own_time.cpp',
    'session.cpp',
    'site.cpp',
    'site_table.cpp',
    'thread_log.cpp',
    'window.cpp',
    'basics/safe_memory.cpp',
    'basics/spare_stack.cpp',
    'linking/fork_gate.cpp',
    'linking/libraries.cpp',
    'linking/patching.cpp',
    'linking/private_library.cpp',
    'process/hidden_process.cpp',
    'process/idle_rank.cpp',
    'process/launcher.cpp',
    'process/process.cpp',
    'process/python_exit.cpp',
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
