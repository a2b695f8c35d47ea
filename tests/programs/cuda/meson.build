cuda_program = program + {'dependencies': [fake_cuda_dep, opencl, threads, dl]}

executable('allocations', 'allocations.cpp', kwargs: cuda_program)
executable('dump_collectives', 'dump_collectives.cpp', dependencies: input_dep, kwargs: program)
executable('replay', 'replay.cpp', kwargs: cuda_program)
executable('script', 'script.cpp', kwargs: cuda_program)
if cpp.has_multi_link_arguments('-fsanitize=address') and get_option('b_sanitize') == 'none'
  executable(
    'script_asan',
    'script.cpp',
    cpp_args: '-fsanitize=address',
    link_args: '-fsanitize=address',
    kwargs: cuda_program,
  )
endif

shared_library('guest_with_dlopen', 'guest.cpp', kwargs: cuda_program)
shared_library('guest', 'guest.cpp', cpp_args: '-DGUEST_LINKED', link_with: fake_cupti['13'], kwargs: cuda_program)
shared_library(
  'guest_of_newer',
  'guest.cpp',
  cpp_args: ['-DGUEST_LINKED', '-DGUEST_LINKED_TO_NEWER'],
  link_with: fake_cupti['135'],
  kwargs: cuda_program,
)
shared_library('with_kernels', 'with_kernels.cpp', kwargs: cuda_program)
shared_library('nvidia-opencl', 'opencl_driver.cpp', kwargs: cuda_program)
