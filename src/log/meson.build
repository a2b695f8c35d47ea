log_format = static_library('log_format', files('checksum.cpp', 'descriptor.cpp', 'tail_file.cpp'), include_directories: src_include, kwargs: in_shim)

log_writer_dep = declare_dependency(
  link_with: static_library(
    'log_writer',
    files('chunk_writer.cpp', 'file_thread.cpp', 'log_file.cpp', 'tail_writer.cpp'),
    include_directories: src_include,
    link_with: log_format,
    kwargs: in_shim,
  ),
  include_directories: src_include,
  dependencies: threads,
)

log_reader_dep = declare_dependency(
  link_with: static_library(
    'log_reader',
    files('chunk_decoder.cpp', 'event_merge.cpp', 'log_reader.cpp', 'log_tail.cpp'),
    link_with: log_format,
    dependencies: support_dep,
  ),
  dependencies: support_dep,
)
