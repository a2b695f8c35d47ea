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
endif

# The package finds the tool from its own place, so it is imported from the build folder's python/.
run_command('mkdir', '-p', meson.project_build_root() / 'python', check: true)
run_command('ln', '-sfn', meson.current_source_dir() / 'clprof', meson.project_build_root() / 'python/clprof', check: true)
