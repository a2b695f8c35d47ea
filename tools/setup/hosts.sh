# The interpreters and published programs that the tests of stacks run. They are kept between runs.

hosts=$cache/hosts

# 3.8 and the free-threaded build are there to be refused.
install_pythons() {
  local version prefix packages pythons=()
  for version in 3.8 3.9 3.10 3.11 3.12 3.13 3.14 3.14t 3.15; do
    prefix=$hosts/python-$version
    case $version in
      *t) packages=("python-freethreading=${version%t}") ;;
      3.1[3-9]) packages=("python=$version=*_cp${version/./}") ;;
      *) packages=("python=$version") ;;
    esac
    conda_install "$prefix" "${packages[@]}"
    pythons+=("$prefix/bin/python")
  done
  TEST_PYTHONS=${TEST_PYTHONS:-$(IFS=: && echo "${pythons[*]}")}
}

install_applications() {
  local prefix=$hosts/applications list=$root/tests/applications.txt
  TEST_APPLICATIONS=$prefix
  cmp -s "$list" "$prefix/installed.txt" && return
  say "installing llg3d, OpenMM and pyclesperanto into $prefix"
  rm -rf "$prefix"
  "$hosts/python-3.11/bin/python" -m venv "$prefix"
  "$prefix/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps --no-compile \
    --only-binary :all: -r "$list"
  cp "$list" "$prefix/installed.txt"
}

install_hosts() {
  if ! command -v micromamba >/dev/null; then
    say "there is no micromamba to install Pythons with; their tests need TEST_PYTHONS and TEST_APPLICATIONS"
    return
  fi
  install_pythons
  [[ -n ${TEST_APPLICATIONS:-} ]] || install_applications
  [[ -n ${TEST_MPICH:-} ]] || conda_install "$hosts/mpich" mpich
  export TEST_MPICH=${TEST_MPICH:-$hosts/mpich}
  export TEST_PYTHONS TEST_APPLICATIONS TEST_NEWEST_PYTORCH_ON=${TEST_NEWEST_PYTORCH_ON:-$hosts/python-3.15/bin/python}
}
