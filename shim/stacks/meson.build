shim_stacks = static_library(
  'shim_stacks',
  files(
    'breakpoint.cpp',
    'capture.cpp',
    'modules.cpp',
    'python.cpp',
    'stack_tree.cpp',
    'torch_operators.cpp',
    'unwinder.cpp',
  ),
  dependencies: shim_core_dep,
  kwargs: in_shim,
)
shim_stacks_dep = declare_dependency(link_with: shim_stacks, dependencies: shim_core_dep)
