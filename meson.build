project(
  'clprof',
  'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: ['cpp_std=c++20', 'warning_level=2', 'buildtype=debugoptimized'],
)

if host_machine.system() != 'linux' or host_machine.cpu_family() != 'x86_64'
  error('clprof builds only for Linux on x86-64')
endif

cpp = meson.get_compiler('cpp')
threads = dependency('threads')
version_define = '-DCLPROF_VERSION="@0@"'.format(meson.project_version())

add_project_arguments(
  '-ffunction-sections',
  '-fdata-sections',
  '-Wno-missing-field-initializers',  # designated initializers leave out members on purpose
  language: 'cpp',
)

# GCC 12 sees overlapping copies inside std::string where there are none (its bug 105329).
if cpp.get_id() == 'gcc' and cpp.version().startswith('12.')
  add_project_arguments('-Wno-restrict', language: 'cpp')
endif

# The tool and the library find each other from their own places, so that an installed tree can be moved.
bin_folder = get_option('prefix') / get_option('bindir')
library_folder = get_option('prefix') / get_option('libdir')
relative_to = ['realpath', '--canonicalize-missing', '--no-symlinks', '--relative-to']
library_from_bin = run_command(relative_to, bin_folder, library_folder, check: true).stdout().strip()
bin_from_library = run_command(relative_to, library_folder, bin_folder, check: true).stdout().strip()

# For all that is linked into libclprof.so.
in_shim = {'gnu_symbol_visibility': 'inlineshidden'}

meson.add_install_script('tools/setup/after_install.sh', library_folder)

subdir('src')
subdir('shim')
subdir('tools/clprof')
subdir('tools/parquet')
if get_option('tests')
  subdir('tests')
endif
