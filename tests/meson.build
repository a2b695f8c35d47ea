subdir('programs')
subdir('fakes')
if has_cuda
  subdir('fakes/cuda')
  subdir('programs/cuda')
endif
subdir('bench')
subdir('fuzz')
subdir('gpu')
subdir('sanitized')
subdir('unit')
