# The interpreters and published programs that the tests of stacks run. They are kept between runs.

hosts=$cache/hosts

# 3.8 and the free-threaded build are there to be refused.
install_pythons() {
  local version prefix packages pythons=()
  for version in 3.8 3.9 3.10 3.11 3.12 3.13 3.14 3.14t; do
    prefix=$hosts/python-$version
    case $version in
      *t) packages=("python-freethreading=${version%t}") ;;
      3.1[3-9]) packages=("python=$version" python-gil) ;;
      *) packages=("python=$version") ;;
    esac
    conda_install "$prefix" "${packages[@]}"
    pythons+=("$prefix/bin/python")
  done
  TEST_PYTHONS=${TEST_PYTHONS:-$(IFS=: && echo "${pythons[*]}")}
}

# PyPI's only PyTorch for this platform is linked to CUDA's libraries. On the processor it never calls them, so
# libraries that only have the names will do.
stub_cuda_libraries() {
  local folder=$1 library names version
  names=$(nm --dynamic --undefined-only --without-symbol-versions "$folder"/libtorch_{cuda,nvshmem,python}.so |
    awk '$2 ~ /^(cublas|cudnn|cufft|cuFile|curand|cusparse|nccl|nvshmem)/ { print $2 }' | sort -u)
  for library in cublas.so.12 cublasLt.so.12 cudnn.so.9 cufft.so.11 cufile.so.0 curand.so.10 cusparse.so.12 \
    cusparseLt.so.0 nccl.so.2 nvshmem_host.so.3; do
    version=lib$library
    [[ $library != nvshmem* ]] || version=NVSHMEM
    echo "$version { global: *; };" >"$folder/stub.map"
    awk '{ print "int " $1 "(void) { return 1; }" }' <<<"$names" |
      gcc -x c - -shared -fPIC -Wl,--version-script,"$folder/stub.map" -o "$folder/lib$library"
  done
}

install_applications() {
  local prefix=$hosts/applications list=$root/tests/applications.txt
  TEST_APPLICATIONS=$prefix
  cmp -s "$list" "$prefix/installed.txt" && return
  say "installing PyTorch and llg3d into $prefix"
  rm -rf "$prefix"
  "$hosts/python-3.11/bin/python" -m venv "$prefix"
  "$prefix/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps --no-compile \
    --only-binary :all: -r "$list"
  stub_cuda_libraries "$prefix/lib/python3.11/site-packages/torch/lib"
  "$prefix/bin/python" -c 'import torch'
  cp "$list" "$prefix/installed.txt"
}

install_hosts() {
  if ! command -v micromamba >/dev/null; then
    say "there is no micromamba to install Pythons with; their tests need TEST_PYTHONS and TEST_APPLICATIONS"
    return
  fi
  install_packages binutils g++
  install_pythons
  [[ -n ${TEST_APPLICATIONS:-} ]] || install_applications
  export TEST_PYTHONS TEST_APPLICATIONS
}
