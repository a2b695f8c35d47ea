subdir('programs')
subdir('fakes')
if has_cuda
  subdir('fakes/cuda')
  subdir('programs/cuda')
endif
subdir('bench')
subdir('gpu')
subdir('unit')
