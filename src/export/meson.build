json = dependency('nlohmann_json')

export_dep = declare_dependency(
  link_with: static_library(
    'export',
    files(
      'chrome.cpp',
      'compute_profile.cpp',
      'compute_profile_rows.cpp',
      'csv.cpp',
      'csv_text.cpp',
      'explanation_json.cpp',
      'exporter.cpp',
      'folded.cpp',
      'lanes.cpp',
      'nvprof_schema.cpp',
      'nvvp.cpp',
      'nvvp_rows.cpp',
      'perfetto.cpp',
      'pstats.cpp',
      'sqlite.cpp',
      'timeline.cpp',
      'timeline_tracks.cpp',
    ),
    dependencies: [analysis_dep, json, settings_dep, sqlite],
  ),
  dependencies: [analysis_dep, json],
)

subdir('report')
