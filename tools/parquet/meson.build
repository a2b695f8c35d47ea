# Arrow comes from the build folder, where tools/dev unpacks it, or else from the system.
fs = import('fs')
arrow_folder = meson.project_build_root() / 'arrow'
arrow_libraries = []
if not get_option('parquet').disabled() and fs.is_file(arrow_folder / 'libraries.txt')
  foreach name : run_command('cat', arrow_folder / 'libraries.txt', check: true).stdout().split()
    arrow_libraries += arrow_folder / 'lib' / name
  endforeach
  arrow = declare_dependency(compile_args: ['-isystem', arrow_folder / 'include'], link_args: arrow_libraries)
  # An installation must outlive the build folder.
  install_data(arrow_libraries, install_dir: get_option('libdir') / 'clprof')
else
  arrow = dependency('parquet', method: 'pkg-config', include_type: 'system', required: get_option('parquet'))
endif

if arrow.found()
  executable(
    'clprof-parquet',
    files('main.cpp', 'parquet_file.cpp', 'rows.cpp'),
    objects: tool.extract_objects('inputs.cpp', 'parquet_handover.cpp', 'terminal.cpp'),
    include_directories: include_directories('../clprof'),
    dependencies: [analysis_dep, export_dep, settings_dep, arrow],
    build_rpath: arrow_libraries.length() > 0 ? '$ORIGIN/../../arrow/lib' : '',
    install_rpath: arrow_libraries.length() > 0 ? '$ORIGIN' / library_from_bin / 'clprof' : '',
    install: true,
  )
endif
