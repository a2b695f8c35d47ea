package = files(
  'clprof/__init__.py',
  'clprof/__main__.py',
  'clprof/_batches.py',
  'clprof/_frames.py',
  'clprof/_html.py',
  'clprof/_library.py',
  'clprof/_magic.py',
  'clprof/_parquet.py',
  'clprof/_places.py',
  'clprof/_recording.py',
  'clprof/_run.py',
  'clprof/_tool.py',
  'clprof/py.typed',
)

if get_option('wheel')
  import('python').find_installation().install_sources(package, subdir: 'clprof', pure: true)
else
  # One place for every Python, to be put on PYTHONPATH.
  install_data(package, install_dir: share_dir / 'clprof/python/clprof')
  if not get_option('parquet').disabled()
    install_data('clprof-parquet', install_dir: share_dir / 'clprof/python', install_mode: 'rwxr-xr-x')
    script = get_option('prefix') / share_dir / 'clprof/python/clprof-parquet'
    install_symlink(
      'clprof-parquet',
      install_dir: get_option('bindir'),
      pointing_to: run_command(relative_to, bin_folder, script, check: true).stdout().strip(),
    )
    configure_file(
      input: 'clprof-parquet.in',
      output: 'clprof-parquet',
      configuration: {'build': meson.project_build_root()},
    )
  endif
endif

# The package finds the tool from its own place, so it is imported from the build folder's python/.
run_command('mkdir', '-p', meson.project_build_root() / 'python', check: true)
run_command('ln', '-sfn', meson.current_source_dir() / 'clprof', meson.project_build_root() / 'python/clprof', check: true)
run_command('cp', files('clprof-parquet'), meson.project_build_root() / 'python', check: true)
