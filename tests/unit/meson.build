gtest = [dependency('gtest', main: true), dependency('gmock')]
# GoogleTest's comparisons mix signs whenever a literal meets a size.
test_args = ['-Wno-sign-compare', '-O0', '-g1']

test(
  'unit_tests',
  executable(
    'unit_tests',
    files(
      'analysis/advice_test.cpp',
      'analysis/comparison_test.cpp',
      'analysis/forecast_test.cpp',
      'analysis/host_stacks_test.cpp',
      'analysis/host_test.cpp',
      'analysis/ledger_test.cpp',
      'analysis/memory_test.cpp',
      'analysis/ranks_test.cpp',
      'analysis/sampling_test.cpp',
      'analysis/steps_test.cpp',
      'analysis/summary_test.cpp',
      'analysis/tensor_cores_test.cpp',
      'export/export_test.cpp',
      'input/clock_test.cpp',
      'input/definitions_test.cpp',
      'input/dependencies_test.cpp',
      'input/edges_test.cpp',
      'input/filter_test.cpp',
      'input/imported_test.cpp',
      'input/log_input_test.cpp',
      'input/reported_commands_test.cpp',
      'log/descriptor_test.cpp',
      'log/redaction_test.cpp',
      'log/source_blocks_test.cpp',
      'log/ring_test.cpp',
      'model/timeline_test.cpp',
      'results/table_test.cpp',
      'settings/cupti_search_test.cpp',
      'settings/settings_test.cpp',
      'support/support_test.cpp',
      'symbols/names_test.cpp',
    ),
    cpp_args: test_args,
    dependencies: [gtest, library_dep, log_writer_dep, sqlite],
  ),
  protocol: 'gtest',
  suite: 'unit',
  timeout: 300,
)

# What runs on several threads, apart so that ThreadSanitizer needs to build little.
test(
  'writer_tests',
  executable(
    'writer_tests',
    files(
      'log/writer_test.cpp',
      'shim/tables_test.cpp',
      '../../shim/core/basics/handle_map.cpp',
      '../../shim/core/thread/site_table.cpp',
    ),
    cpp_args: test_args,
    include_directories: shim_include,
    dependencies: [gtest, log_reader_dep, log_writer_dep],
  ),
  protocol: 'gtest',
  suite: ['unit', 'threads'],
  timeout: 300,
)
