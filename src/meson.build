fmt = dependency('fmt')
json = dependency('nlohmann_json')
minizip = dependency('minizip')
sqlite = dependency('sqlite3')
zlib = dependency('zlib')
zstd = dependency('libzstd')

# Each folder is a target that names only what it needs, and comes after those.
foreach folder : ['support', 'log/read', 'model', 'symbols', 'input', 'analysis', 'launch', 'doctor', 'export', 'results', 'report']
  subdir(folder)
endforeach

# All that the tool can do.
library_dep = report_dep
