log_format = static_library(
  'log_format',
  files('checksum.cpp', 'chunk_decoder.cpp', 'descriptor.cpp', 'tail_file.cpp', 'vocabulary/source_blocks.cpp',
        'vocabulary/torch_operators.cpp'),
  include_directories: src_include,
  dependencies: threads,
  kwargs: in_shim,
)

log_writer_dep = declare_dependency(
  link_with: static_library(
    'log_writer',
    files(
      'write/chunk_writer.cpp',
      'write/disk_reserve.cpp',
      'write/disk_writer.cpp',
      'write/fold.cpp',
      'write/folded_memory.cpp',
      'write/log_file.cpp',
      'write/ring.cpp',
      'write/tail_writer.cpp',
    ),
    include_directories: src_include,
    link_with: log_format,
    kwargs: in_shim,
  ),
  include_directories: src_include,
  dependencies: threads,
)
