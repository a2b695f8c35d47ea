src_include = include_directories('.')

subdir('support')
subdir('log')
subdir('settings')
