model_dep = declare_dependency(
  link_with: static_library(
    'model',
    files(
      'families.cpp',
      'filter.cpp',
      'intervals.cpp',
      'layers.cpp',
      'model.cpp',
      'timeline.cpp',
      'trace.cpp',
    ),
    dependencies: [settings_dep, support_dep],
  ),
  dependencies: [privacy_dep, settings_dep, support_dep],
)
