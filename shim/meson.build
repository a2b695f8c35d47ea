shim_include = include_directories('.')
subdir('core')
subdir('stacks')
subdir('opencl')
shim_objects = [
  shim_opencl.extract_all_objects(recursive: false),
  shim_opencl_routes.extract_all_objects(recursive: false),
  shim_stacks.extract_all_objects(recursive: false),
]
subdir('nvtx')
subdir('host')
subdir('mpi')
subdir('cuda')
subdir('api')

# The C++ runtime is static, since the host may have an older one. libgcc_s is shared, since a static one
# aborts when the host's exception or thread cancellation passes through a hook.
shim = shared_library(
  'clprof',
  'backends.cpp',
  # Not in the archive, whose symbols --exclude-libs hides.
  'core/linking/dlsym_hook.cpp',
  'core/process/endings.cpp',
  'core/processor/aarch64.cpp',
  'core/processor/x86_64.cpp',
  objects: shim_objects,
  link_whole: shim_core,
  cpp_args: cuda_define,
  dependencies: shim_core_dep,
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
