with_lines = program + {'dependencies': [opencl, threads, dl]}
optimized = with_lines + {'override_options': ['optimization=2', 'debug=true', 'unity=off']}

executable('call_sites', 'call_sites.cpp', kwargs: with_lines)
executable('call_sites_optimized', 'call_sites.cpp', kwargs: optimized)
# A unique symbol would keep them from being unloaded.
unloadable = cpp.get_supported_arguments('-fno-gnu-unique')
shared_library('step', 'step_library.cpp', cpp_args: unloadable, kwargs: with_lines)
shared_library('other_step', 'step_library.cpp', cpp_args: [unloadable, '-DOTHER_LINE'], kwargs: with_lines)
shared_library('step_without_id', 'step_library.cpp', link_args: '-Wl,--build-id=none', kwargs: with_lines)
shared_library('extension', 'extension.cpp', kwargs: with_lines)
launcher = shared_library('launcher', 'launcher.cpp', kwargs: optimized)

if has_cuda and cpp.has_header('nvtx3/nvToolsExt.h', dependencies: cuda_headers_dep)
  executable('ranges', 'ranges.cpp', dependencies: [cuda_headers_dep, opencl, threads, dl], kwargs: program)
endif
