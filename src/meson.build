src_include = include_directories('.')

subdir('support')
subdir('log')
subdir('settings')
subdir('trace')
subdir('analysis')
subdir('export')
