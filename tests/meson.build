foreach folder : ['programs', 'fakes', 'bench', 'unit']
  if import('fs').exists(folder / 'meson.build')
    subdir(folder)
  endif
endforeach
