gpu_programs = []
if has_cuda
  gpu_programs += shared_library('bare_cupti', 'programs/bare_cupti.cpp', dependencies: [cuda_headers_dep, dl])
endif

# Only `tools/dev gpu-bundle` and `tools/dev test` build these, so that a toolkit that dislikes the host
# compiler does not stop the build.
gpu_nvcc = find_program('nvcc', required: false)
if has_cuda and gpu_nvcc.found()
  nvcc_command = [gpu_nvcc, '-std=c++17', '-O2', '-g', '-lineinfo', '@INPUT@', '-o', '@OUTPUT@', '-ldl']
  foreach folder : cuda_folders
    nvcc_command += ['-isystem', folder]
  endforeach
  # Machine code for each family from Turing on, and PTX for later ones.
  device_code = ['-gencode=arch=compute_90,code=compute_90']
  foreach family : ['75', '80', '90']
    device_code += '-gencode=arch=compute_@0@,code=sm_@0@'.format(family)
  endforeach

  # The stand-in runtime can replace only one that is linked dynamically.
  for_stand_in = ['-arch=compute_75', '-cudart=shared']

  foreach name, recipe : {
    'runtime': ['runtime', device_code],
    'runtime_per_thread': ['runtime', device_code + ['--default-stream=per-thread']],
    'graphs': ['graphs', device_code],
    'runtime_dynamic': ['runtime', for_stand_in],
    'runtime_per_thread_dynamic': ['runtime', for_stand_in + ['--default-stream=per-thread']],
    'graphs_dynamic': ['graphs', for_stand_in],
    'driver': ['driver', ['-x', 'c++', '-cudart=none', '-lcuda']],
  }
    gpu_programs += custom_target(
      name,
      input: 'programs' / recipe[0] + '.cu',
      output: name,
      command: nvcc_command + recipe[1],
      depend_files: 'programs/scenario.hpp',
    )
  endforeach
endif
alias_target('gpu-programs', shim, tool, gpu_programs)
