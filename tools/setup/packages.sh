# The packages that each job needs, and how they are installed.

build_packages=(
  g++ meson ninja-build pkg-config python3
  libdw-dev libiberty-dev libminizip-dev libprotozero-dev libunwind8 libzstd-dev rapidjson-dev robin-map-dev zlib1g-dev
  libboost-dev libcli11-dev libfmt-dev libspdlog-dev libsqlite3-dev nlohmann-json3-dev opencl-headers
)
demo_packages=(python3-numpy python3-pyopencl)
test_packages=(
  "${demo_packages[@]}"
  bash-completion binutils clpeak gdb libgmock-dev libgtest-dev man-db ocl-icd-opencl-dev pocl-opencl-icd
  libclblast-dev libclfft-dev python3-dev python3-opencv python3-pytest python3-venv strace tmux valgrind
  chromium gfortran libopenmpi-dev openmpi-bin python3-mpi4py runsc zstd
)
sanitizer_packages=(clang libclang-rt-dev)
lint_packages=(clang-format clang-tidy libgmock-dev libgtest-dev ocl-icd-opencl-dev python3-venv shellcheck)

apt_get() { as_root env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=120 "$@"; }

# One broken third-party source makes the update fail, and the wanted packages may be there all the same.
update_package_lists() { apt_get -q update || say "some package lists could not be updated"; }

install_packages() {
  if ! command -v apt-get >/dev/null; then
    say "this is not Debian or Ubuntu; going on as if the equivalents of these were installed: $*"
    return
  fi
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  say "installing missing packages: ${missing[*]}"
  update_package_lists
  apt_get install -y --no-install-recommends "${missing[@]}"
}

cache=${XDG_CACHE_HOME:-$HOME/.cache}/clprof

# conda_install PREFIX PACKAGE...: from conda-forge, unless an earlier run has finished doing so.
conda_install() {
  [[ ! -e $1/installed ]] || return 0
  say "installing ${*:2} into $1"
  rm -rf "$1"
  micromamba create --quiet --yes --prefix "$1" --channel conda-forge "${@:2}"
  touch "$1/installed"
}

make_venv() { [[ -x $venv/bin/pip ]] || "$system_python" -m venv "$venv"; }

# install_python_packages REQUIREMENTS: into the virtual environment, unless it already has this list.
install_python_packages() {
  local installed=$venv/installed-${1##*/}
  cmp -s "$1" "$installed" && return
  say "installing ${1#"$root/"} into $(realpath -m --relative-base=. "$venv")"
  make_venv
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --only-binary pyopencl,numpy -r "$1"
  cp "$1" "$installed"
}

# Unpacked and not installed, since slim images leave out /usr/share/doc.
unpack_pyopencl_tests() {
  local folder=$build/pyopencl-tests download=$build/pyopencl-download
  if [[ -d $folder ]] || ! command -v apt-get >/dev/null; then return; fi
  say "unpacking PyOpenCL's own tests from python-pyopencl-doc"
  rm -rf "$download"
  mkdir -p "$download"
  (
    cd "$download" || exit
    apt-get -qq download python-pyopencl-doc 2>/dev/null ||
      { update_package_lists && apt-get -qq download python-pyopencl-doc; }
    dpkg-deb --extract ./*.deb .
  )
  mv "$download/usr/share/doc/python-pyopencl-doc/examples" "$folder"
  rm -rf "$download"
}
