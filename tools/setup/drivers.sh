# Other OpenCL drivers that run on a processor. None is registered in /etc/OpenCL, so other programs keep theirs.

drivers=$cache/drivers

# Debian's package is unpacked, and only what it needs is installed.
install_rusticl() {
  local folder=$drivers/rusticl needs
  if [[ ! -e $folder/installed ]]; then
    say "unpacking Mesa's rusticl into $folder"
    rm -rf "$folder" && mkdir -p "$folder"
    update_package_lists
    (cd "$folder" && apt-get -q download mesa-opencl-icd && dpkg-deb -x ./*.deb .)
    needs=$(dpkg-deb -f "$folder"/*.deb Depends)
    apt_get satisfy -y --no-install-recommends "$needs"
    touch "$folder/installed"
  fi
  TEST_RUSTICL=$(echo "$folder"/usr/lib/*/libRusticlOpenCL.so.1)
}

# The wheel brings the Khronos loader too.
install_intel_runtime() {
  local folder=$drivers/intel wanted="intel-opencl-rt==2026.2.1 intel-cmplr-lib-rt==2026.2.1"
  if [[ $(cat "$folder/installed" 2>/dev/null) != "$wanted" ]]; then
    say "installing $wanted into $folder"
    rm -rf "$folder"
    "$system_python" -m venv "$folder"
    "$folder/bin/python" -m pip install --quiet --disable-pip-version-check --only-binary :all: -r <(tr " " "\n" <<<"$wanted")
    echo "$wanted" >"$folder/installed"
  fi
  TEST_INTEL_OPENCL=$folder/lib
}

install_drivers() {
  install_packages python3-venv oclgrind
  [[ -n ${TEST_RUSTICL:-} ]] || install_rusticl
  [[ -n ${TEST_INTEL_OPENCL:-} ]] || install_intel_runtime
  export TEST_RUSTICL TEST_INTEL_OPENCL
}
