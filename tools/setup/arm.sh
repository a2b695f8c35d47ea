# clprof for aarch64: built with Debian's cross-compiler, and run under qemu-user.

arm_root=$cache/arm64
arm_build=$build-aarch64

readonly arm_packages=(
  libc6-dev libstdc++6 libunwind8 ocl-icd-opencl-dev pocl-opencl-icd python3-pyopencl python3-dev
  libboost-dev libclblast-dev libclfft-dev
  libcli11-dev libdw-dev libfmt-dev libiberty-dev libprotozero-dev libspdlog-dev libsqlite3-dev
  libgmock-dev libgtest-dev libminizip-dev libzstd-dev nlohmann-json3-dev rapidjson-dev robin-map-dev zlib1g-dev
)
readonly arm_targets=(
  shim/libclprof.so tools/clprof/clprof tests/unit/writer_tests
  tests/fakes/lib{fake_driver,plain_loader,plugin_on_plain_loader}.so
  tests/programs/{commands,endurance,extensions,fragile,launch,lifecycle,opener,lib{plugin,interposer}.so}
  tests/fakes/cuda/libcupti{.so.13,-older11.so.11,-older12.so.12,-newer.so.13}
  tests/programs/cuda/{script,libguest.so,libguest_with_dlopen.so}
  tests/programs/stacks/{call_sites,call_sites_optimized,lib{step,other_step,step_without_id,extension,launcher}.so}
)

# Debian's arm64 packages are only unpacked, so this machine keeps its one architecture.
unpack_arm_root() {
  [[ $(cat "$arm_root/installed" 2>/dev/null) != "${arm_packages[*]}" ]] || return 0
  say "unpacking Debian's arm64 packages into $arm_root"
  rm -rf "$arm_root"
  mkdir -p "$cache"
  mmdebstrap --quiet --variant=extract --architectures=arm64 --include="${arm_packages[*]}" \
    "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" "$arm_root"
  # qemu would prefer these to the machine's own.
  rm -rf "${arm_root:?}"/{dev,run,tmp,var}
  local link
  while read -r link; do
    ln -sfn "$arm_root$(readlink "$link")" "$link"
  done < <(find "$arm_root" -type l -lname '/*')
  # Their installation would have made these.
  (cd "$arm_root/usr/lib/aarch64-linux-gnu" && ln -sf blas/libblas.so.3 lapack/liblapack.so.3 .)
  echo "${arm_packages[*]}" >"$arm_root/installed"
}

configure_arm() {
  install_packages "${build_packages[@]}" g++-aarch64-linux-gnu mmdebstrap qemu-user-static pocl-opencl-icd
  unpack_arm_root
  mkdir -p "$arm_build"
  cat >"$arm_build/machine.ini" <<END
[binaries]
cpp = [$(command -v ccache >/dev/null && echo "'ccache',") 'aarch64-linux-gnu-g++', '--sysroot=$arm_root']
ar = 'aarch64-linux-gnu-ar'
strip = 'aarch64-linux-gnu-strip'
pkgconfig = 'pkg-config'
exe_wrapper = ['qemu-aarch64-static', '-L', '$arm_root']

[properties]
sys_root = '$arm_root'
pkg_config_libdir = ['$arm_root/usr/lib/aarch64-linux-gnu/pkgconfig', '$arm_root/usr/share/pkgconfig']

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
END
  configure "$arm_build" --cross-file "$arm_build/machine.ini" -Dwerror=true
}

# emulating COMMAND...: inside it, Arm's programs start like any others. The rest of the machine is not changed.
# That needs Linux 6.7. PoCL finds its kernel library and its linker at fixed paths.
emulating() {
  # shellcheck disable=SC2016
  QEMU_LD_PREFIX=$arm_root unshare --map-root-user --mount sh -ec '
    mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
    cat /usr/lib/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register
    mount --bind "$QEMU_LD_PREFIX/usr/share/pocl" /usr/share/pocl
    mount --bind /usr/bin/aarch64-linux-gnu-ld /usr/bin/ld
    exec "$@"' emulating "$@"
}

# The library and its hosts are Arm's. The tool is that of the usual build, except where a test asks for Arm's.
arm_tests() {
  prerequisite ninja -C "$arm_build" "${arm_targets[@]}"
  unit_tests unit-aarch64 "$arm_build" --suite threads --timeout-multiplier 10
  if ! emulating true; then
    say "this kernel cannot start Arm's programs in a namespace, so the other tests of aarch64 are skipped"
    step aarch64 true
    echo '<testsuite><testcase name="emulation"><skipped/></testcase></testsuite>' >"$results/aarch64.xml"
    return
  fi
  step aarch64 emulating env -C "$root/tests/integration" -u TEST_RUSTICL -u TEST_INTEL_OPENCL \
    CLPROF_BUILD="$build" CLPROF_ARM_BUILD="$arm_build" TEST_PYTHONS="$arm_root/usr/bin/python3" \
    POCL_CACHE_DIR="$arm_build/pocl-cache" LIBRARY_PATH="$(dirname "$(aarch64-linux-gnu-gcc -print-libgcc-file-name)")" \
    "${pytest[@]}" "@$root/tests/emulated/tests.txt" --junitxml="$results/aarch64.xml"
}

dev_arm() {
  (($# == 0)) || bad_usage "arm takes no arguments"
  forget_results
  prerequisite dev_build
  prerequisite configure_arm
  prerequisite install_python_packages "$root/tests/requirements.txt"
  arm_tests
  tally
}
