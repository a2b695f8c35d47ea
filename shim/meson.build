shim_include = include_directories('.')
shim_dep = declare_dependency(include_directories: shim_include, dependencies: [log_writer_dep, privacy_dep, settings_dep])

# Objects and not archives, whose symbols --exclude-libs would hide.
shim_objects = []
subdir('core')
subdir('nvtx')
subdir('unwind')
subdir('python')
subdir('sources')
subdir('torch')
subdir('stacks')
subdir('launch')
subdir('sampler')
subdir('mpi')
subdir('opencl')
subdir('cuda')
subdir('api')

# The C++ runtime is static, since the host may have an older one. libgcc_s is shared, since a static one
# aborts when the host's exception or thread cancellation passes through a hook.
shim = shared_library(
  'clprof',
  'backends.cpp',
  objects: shim_objects,
  cpp_args: cuda_define,
  dependencies: shim_dep,
  link_args: [
    '-static-libstdc++',
    '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
    '-Wl,--exclude-libs,ALL,--gc-sections,-Bsymbolic-functions,-z,nodelete',
  ],
  link_depends: 'exports.map',
  install: true,
  install_dir: library_dir,
  kwargs: in_shim,
)
