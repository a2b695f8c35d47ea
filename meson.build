project(
  'clprof',
  'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=0.61',
  # Each target is compiled as one unit, since most of the time of small files goes on the headers that they share.
  default_options: ['cpp_std=c++20', 'warning_level=2', 'optimization=2', 'debug=false', 'unity=on', 'unity_size=100'],
)

if host_machine.system() != 'linux' or host_machine.cpu_family() not in ['x86_64', 'aarch64']
  error('clprof builds only for Linux, on x86-64 and aarch64')
endif

cpp = meson.get_compiler('cpp')
# Before glibc 2.34, the loader's functions are in a library of their own.
threads = declare_dependency(dependencies: [dependency('threads'), cpp.find_library('dl')])
version_define = '-DCLPROF_VERSION="@0@"'.format(meson.project_version())

add_project_arguments(
  '-ffunction-sections',
  '-fdata-sections',
  '-fsigned-char',  # as on x86-64
  '-Wno-missing-field-initializers',  # designated initializers leave out members on purpose
  language: 'cpp',
)

# GCC 12 sees overlapping copies inside std::string where there are none (its bug 105329).
if cpp.get_id() == 'gcc' and cpp.version().startswith('12.')
  add_project_arguments('-Wno-restrict', language: 'cpp')
endif

# Newer Mesons turn these on. They cost the host time, and would abort it.
if meson.version().version_compare('>=1.4') and get_option('b_sanitize') == 'none'
  add_project_arguments('-U_GLIBCXX_ASSERTIONS', language: 'cpp')
endif

# All that is missing is named at once, since a build by pip shows little else.
missing_packages = []
foreach header, package : {
  'boost/math/distributions/students_t.hpp': 'libboost-dev',
  'CL/cl_icd.h': 'opencl-headers',
  'CLI/CLI.hpp': 'libcli11-dev',
  'elfutils/libdwfl.h': 'libdw-dev',
  'fmt/format.h': 'libfmt-dev',
  'minizip/unzip.h': 'libminizip-dev',
  'nlohmann/json.hpp': 'nlohmann-json3-dev',
  'protozero/pbf_writer.hpp': 'libprotozero-dev',
  'rapidjson/reader.h': 'rapidjson-dev',
  'spdlog/logger.h': 'libspdlog-dev',
  'sqlite3.h': 'libsqlite3-dev',
  'tsl/robin_map.h': 'robin-map-dev',
  'zlib.h': 'zlib1g-dev',
  'zstd.h': 'libzstd-dev',
}
  if not cpp.has_header(header)
    missing_packages += package
  endif
endforeach
if not find_program('pkg-config', 'pkgconf', required: false).found()
  missing_packages += 'pkg-config'
endif
if missing_packages.length() > 0
  error('packages are missing. On Debian or Ubuntu, run: sudo apt install ' + ' '.join(missing_packages))
endif

fs = import('fs')
nvidia_headers = get_option('nvidia_headers')
bin_folder = get_option('prefix') / get_option('bindir')
if get_option('wheel')
  run_command(find_program('python'), files('tools/setup/wheel/link_requirements.py'), meson.project_build_root(), check: true)
  if nvidia_headers.length() == 0 and fs.is_dir(meson.project_build_root() / 'cuda-13/include')
    nvidia_headers = [meson.project_build_root() / 'cuda-13/include']
  endif
  # pip puts a wheel's data beside its bin folder. The path from there to site-packages would vary by Python.
  library_dir = get_option('datadir') / 'lib'
  share_dir = get_option('datadir') / 'share'
  man_dir = share_dir / 'man'
  include_dir = get_option('datadir') / 'include'
  library_folder = bin_folder / '../lib'
else
  library_dir = get_option('libdir')
  share_dir = get_option('datadir')
  man_dir = get_option('mandir')
  include_dir = get_option('includedir')
  library_folder = get_option('prefix') / library_dir
  meson.add_install_script('tools/setup/after_install.sh', library_folder)
endif

# The tool and the library find each other from their own places, so that an installed tree can be moved.
relative_to = ['realpath', '--canonicalize-missing', '--no-symlinks', '--relative-to']
library_from_bin = run_command(relative_to, bin_folder, library_folder, check: true).stdout().strip()
bin_from_library = run_command(relative_to, library_folder, bin_folder, check: true).stdout().strip()

# For all that is linked into libclprof.so.
in_shim = {'gnu_symbol_visibility': 'inlineshidden'}

# The log and the settings serve both halves. The tool's half must know whether the shim has CUDA.
src_include = include_directories('src')
subdir('src/log')
subdir('src/log/privacy')
subdir('src/settings')
subdir('shim')
subdir('src')
subdir('tools/clprof')
subdir('src/python')
if get_option('tests')
  subdir('tests')
endif
