shared_library(
  'plain_dlsym',
  'plain_dlsym.cpp',
  cpp_args: '-fno-sanitize=all',
  build_by_default: false,
)
