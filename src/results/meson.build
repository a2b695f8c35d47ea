results_dep = declare_dependency(
  link_with: static_library(
    'results',
    files(
      'checkup.cpp',
      'diff.cpp',
      'explanation.cpp',
      'host.cpp',
      'inventory.cpp',
      'markdown.cpp',
      'memory.cpp',
      'snapshot.cpp',
      'steps.cpp',
      'summary.cpp',
      'tree.cpp',
      'views/table.cpp',
      'views/text.cpp',
    ),
    dependencies: [export_dep, doctor_dep, json],
  ),
  dependencies: [export_dep, doctor_dep, json],
)
