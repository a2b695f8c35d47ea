# Arrow comes from the build folder, where tools/dev unpacks it, or else from the system.
arrow_folder = meson.project_build_root() / 'arrow'
arrow_libraries = []
arrow_copies = []
if not get_option('parquet').disabled() and fs.is_file(arrow_folder / 'libraries.txt')
  to_install = {}
  foreach name : run_command('cat', arrow_folder / 'libraries.txt', check: true).stdout().split()
    arrow_libraries += arrow_folder / 'lib' / name
    to_install += {name: arrow_libraries[-1]}
  endforeach
  foreach name : run_command('ls', arrow_folder, check: true).stdout().split()
    if name in ['LICENSE.txt', 'NOTICE.txt']
      to_install += {'arrow-' + name: arrow_folder / name}
    endif
  endforeach
  arrow = declare_dependency(compile_args: ['-isystem', arrow_folder / 'include'], link_args: arrow_libraries)
  # An installation must outlive the build folder. From there, Meson installs only what a target has made.
  foreach name, path : to_install
    arrow_copies += custom_target(
      command: ['cp', path, '@OUTPUT@'],
      output: name,
      install: true,
      install_dir: library_dir / 'clprof',
    )
  endforeach
else
  arrow = dependency('parquet', method: 'pkg-config', include_type: 'system', required: get_option('parquet'))
endif

if arrow.found()
  executable(
    'clprof-parquet',
    'main.cpp',
    include_directories: src_include,
    dependencies: arrow,
    link_depends: arrow_copies,
    build_rpath: arrow_libraries.length() > 0 ? '$ORIGIN/../../arrow/lib' : '',
    install_rpath: arrow_libraries.length() > 0 ? '$ORIGIN' / library_from_bin / 'clprof' : '',
    install: true,
  )
endif
