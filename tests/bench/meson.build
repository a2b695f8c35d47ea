enqueue_loop = executable('enqueue_loop', 'enqueue_loop.cpp', include_directories: program_include, dependencies: [opencl, threads])

benchmark(
  'overhead',
  find_program('overhead.py'),
  args: meson.project_build_root(),
  depends: [enqueue_loop, fake_driver, shim, tool],
  timeout: 3600,
)

benchmark(
  'stacks',
  find_program('stacks.py'),
  args: meson.project_build_root(),
  depends: [launcher, fake_driver, shim, tool],
  timeout: 600,
)

benchmark(
  'host_sampling',
  find_program('host_sampling.py'),
  args: meson.project_build_root(),
  depends: [fake_driver, shim, tool],
  timeout: 600,
)

benchmark(
  'real_programs',
  find_program('real_programs.py'),
  args: meson.project_build_root(),
  depends: [enqueue_loop, shim, tool],
  timeout: 900,
)

bare_timing = shared_library(
  'bare_timing',
  'bare_timing.cpp',
  include_directories: program_include,
  dependencies: [opencl, dl],
)

benchmark(
  'pyopencl_loop',
  find_program('pyopencl_loop.py'),
  args: meson.project_build_root(),
  depends: [bare_timing, enqueue_loop, shim, tool],
  timeout: 900,
)

benchmark('long_run', find_program('long_run.py'), args: meson.project_build_root(), timeout: 3600)

benchmark('pytorch_step', find_program('pytorch_step.py'), args: meson.project_build_root(), timeout: 900)

solver_log = executable('solver_log', 'solver_log.cpp', dependencies: log_writer_dep)

benchmark(
  'reading',
  find_program('reading.py'),
  args: meson.project_build_root(),
  depends: [solver_log, tool],
  timeout: 600,
)

benchmark('importing', find_program('importing.py'), args: meson.project_build_root(), depends: tool, timeout: 600)

known_work = executable('known_work', 'known_work.cpp', include_directories: program_include, dependencies: opencl)

foreach name : ['advice', 'compare_rates', 'sampled_ranges']
  benchmark(name, find_program(name + '.py'), args: meson.project_build_root(), depends: [known_work, shim, tool], timeout: 7200)
endforeach
