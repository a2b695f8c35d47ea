opencl = dependency('OpenCL')
dl = cpp.find_library('dl')
program_include = include_directories('.')

# Unoptimized, because they build sooner and nothing here is timed. Their lines are looked for in logs.
program = {'override_options': ['optimization=0', 'debug=true', 'unity=off']}

foreach name : ['commands', 'endurance', 'extensions', 'fragile', 'launch', 'lifecycle', 'transparency']
  executable(name, name + '.cpp', dependencies: [opencl, threads, dl], kwargs: program)
endforeach

if cpp.has_multi_link_arguments('-fsanitize=address') and get_option('b_sanitize') == 'none'
  executable(
    'launch_asan',
    'launch.cpp',
    cpp_args: '-fsanitize=address',
    link_args: '-fsanitize=address',
    dependencies: [opencl, threads],
    kwargs: program,
  )
endif

# These reach OpenCL only through dlopen.
executable('opener', 'opener.cpp', dependencies: dl, kwargs: program)
plugin_source = files('plugin.cpp')
shared_library('plugin', plugin_source, dependencies: [opencl, dl], kwargs: program)
shared_library('interposer', 'interposer.cpp', dependencies: dl, kwargs: program)
shared_library('own_allocator', 'own_allocator.cpp', kwargs: program)
shared_library('stalled_disk', 'stalled_disk.cpp', kwargs: program)
shared_library('after_python', 'after_python.cpp', dependencies: dl, kwargs: program)

subdir('stacks')
executable('dump_waits', 'dump_waits.cpp', dependencies: log_reader_dep, kwargs: program)
executable('made_up_timeline', 'made_up_timeline.cpp', dependencies: export_dep, kwargs: program)
executable('made_up_training', 'made_up_training.cpp', dependencies: log_writer_dep, kwargs: program)

# So that the example is checked with the rest.
executable('heat', meson.project_source_root() / 'examples/heat.cpp', dependencies: opencl, kwargs: program)
