subdir('programs')
subdir('fakes')
subdir('bench')
subdir('unit')
