# Both define OpenCL's own names, and must call their own definitions, not the loader's or the shim's.
fake_library = {'include_directories': shim_include, 'link_args': '-Wl,-Bsymbolic', 'dependencies': threads}

fake_driver = shared_library(
  'fake_driver',
  files('driver_script.cpp', 'driver_commands.cpp', 'driver_extensions.cpp', 'driver_objects.cpp'),
  gnu_symbol_visibility: 'inlineshidden',
  kwargs: fake_library,
)

plain_loader = shared_library('plain_loader', 'plain_loader.cpp', kwargs: fake_library)
shared_library('plugin_on_plain_loader', plugin_source, link_with: plain_loader, dependencies: dl)
