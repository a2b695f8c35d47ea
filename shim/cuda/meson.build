# Meson's own CUDA finder would link the libraries, and does not look in extras/CUPTI.
cuda_folders = nvidia_headers
target_folders = ['targets/@0@-linux/include'.format(host_machine.cpu_family()), 'targets/sbsa-linux/include']
if cuda_folders.length() == 0
  toolkits = run_command('sh', '-c', 'printf "%s\n" "$CUDA_HOME" "$CUDA_PATH"', check: true).stdout().split('\n')
  nvcc = find_program('nvcc', required: false)
  if nvcc.found()
    toolkits += fs.parent(fs.parent(nvcc.full_path()))
  endif
  foreach toolkit : toolkits + ['/usr/local/cuda', '/opt/cuda']
    if toolkit != '' and cuda_folders.length() == 0
      foreach folder : ['include', 'extras/CUPTI/include'] + target_folders
        if fs.is_file(toolkit / folder / 'cuda.h') or fs.is_file(toolkit / folder / 'cupti_activity.h')
          cuda_folders += toolkit / folder
        endif
      endforeach
    endif
  endforeach
endif

cuda_args = []
foreach folder : cuda_folders
  cuda_args += '-isystem' + folder
endforeach
cuda_headers_dep = declare_dependency(compile_args: cuda_args)

has_cuda = get_option('cuda').allowed() and cpp.compiles(
  '#include <cupti_activity.h>\nstatic_assert(CUDA_VERSION >= 11080);',
  args: cuda_args,
  name: 'CUDA and CUPTI headers, 11.8 or later',
)
if get_option('cuda').enabled() and not has_cuda
  error('the headers of CUDA and CUPTI are missing: give -Dnvidia_headers=FOLDER,..., or run tools/dev build')
endif
summary('CUDA', has_cuda ? 'yes' : 'no: this build records only OpenCL. tools/dev build fetches the headers')
cuda_define = '-DCLPROF_HAS_CUDA=@0@'.format(has_cuda.to_int())

if has_cuda
  shim_objects += static_library(
    'shim_cuda',
    files(
      'activity.cpp',
      'backend.cpp',
      'devices.cpp',
      'driver_exports.cpp',
      'event_timing.cpp',
      'hub.cpp',
      'libraries.cpp',
      'recorder.cpp',
      'calls/call_table.cpp',
      'calls/calls.cpp',
      'calls/graphs.cpp',
      'calls/polls.cpp',
      'guest/activity.cpp',
      'guest/buffers.cpp',
      'guest/callbacks.cpp',
      'guest/cupti_exports.cpp',
      'guest/per_subscriber.cpp',
      'memory/allocations.cpp',
      'memory/tensors.cpp',
    ),
    dependencies: [shim_dep, cuda_headers_dep],
    kwargs: in_shim,
  ).extract_all_objects(recursive: false)
endif
