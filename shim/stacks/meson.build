shim_stacks = static_library(
  'shim_stacks',
  files(
    'breakpoint.cpp',
    'capture.cpp',
    'entry_points.cpp',
    'modules.cpp',
    'python.cpp',
    'python_objects.cpp',
    'stack_tree.cpp',
    'trails.cpp',
    'unwinder.cpp',
    'torch/backward.cpp',
    'torch/library.cpp',
    'torch/module_names.cpp',
    'torch/operators.cpp',
    'torch/regions.cpp',
    'torch/shapes.cpp',
    'torch/symbols.cpp',
  ),
  dependencies: shim_core_dep,
  kwargs: in_shim,
)
shim_stacks_dep = declare_dependency(link_with: shim_stacks, dependencies: shim_core_dep)
