# Only spdlog's headers are used: its shared library would replace, or clash with, the host's own.
shim_objects += static_library(
  'shim_core',
  files(
    'create_log.cpp',
    'diagnostics.cpp',
    'options.cpp',
    'session.cpp',
    'window.cpp',
    'basics/handle_map.cpp',
    'basics/per_process.cpp',
    'basics/per_thread.cpp',
    'basics/safe_memory.cpp',
    'basics/spare_stack.cpp',
    'lifecycle/endings.cpp',
    'lifecycle/idle_rank.cpp',
    'lifecycle/legacy_log.cpp',
    'lifecycle/lifecycle.cpp',
    'lifecycle/on_demand.cpp',
    'linking/dlclose_hook.cpp',
    'linking/dlsym_hook.cpp',
    'linking/fork_gate.cpp',
    'linking/libraries.cpp',
    'linking/link_maps.cpp',
    'linking/loaded_library.cpp',
    'linking/patching.cpp',
    'linking/private_library.cpp',
    'process/launcher.cpp',
    'process/process.cpp',
    'processor/aarch64.cpp',
    'processor/x86_64.cpp',
    'thread/own_threads.cpp',
    'thread/own_time.cpp',
    'thread/site.cpp',
    'thread/site_table.cpp',
    'thread/thread_log.cpp',
  ),
  cpp_args: ['-DSPDLOG_FMT_EXTERNAL', '-DFMT_HEADER_ONLY', version_define, '-DCLPROF_BIN_FROM_LIBRARY="@0@"'.format(bin_from_library)],
  dependencies: shim_dep,
  kwargs: in_shim,
).extract_all_objects(recursive: false)

# A sanitizer has to see each allocation.
if get_option('b_sanitize') == 'none'
  shim_objects += static_library(
    'shim_heap',
    files('basics/heap.cpp'),
    dependencies: shim_dep,
    kwargs: in_shim,
  ).extract_all_objects(recursive: false)
endif
