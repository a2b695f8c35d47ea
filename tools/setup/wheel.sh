# A wheel for any Linux with glibc 2.28, built with conda-forge's compiler for it.

wheel_tools=$cache/manylinux-2.28
oldest_python=$cache/oldest-python

# Debian's headers that need no library. All of /usr/include would bring its own glibc's too.
readonly wheel_headers=(boost CL CLI fmt libiberty minizip nlohmann protozero rapidjson spdlog tsl)

describe_wheel_libraries() {
  local folder=$build-wheel-libraries name flags
  mkdir -p "$folder"/{include,lib}
  for name in "${wheel_headers[@]}"; do ln -sfn "/usr/include/$name" "$folder/include/$name"; done
  for name in libiberty.a libminizip.a; do ln -sfn "$(g++ -print-file-name=$name)" "$folder/lib/$name"; done
  while read -r name flags; do
    printf 'Name: %s\nDescription:\nVersion: 0\n%s\n' "$name" "$flags" >"$folder/$name.pc"
  done <<END
CLI11
nlohmann_json
fmt Cflags: -DFMT_HEADER_ONLY=
libdw Libs: -ldw -lelf
libzstd Libs: -lzstd
minizip Libs: -lminizip -lz
sqlite3 Libs: -lsqlite3
zlib Libs: -lz
END
  cat >"$folder/machine.ini" <<END
[binaries]
cpp = [$(command -v ccache >/dev/null && echo "'ccache',") '$wheel_tools/bin/x86_64-conda-linux-gnu-g++']

[built-in options]
cpp_args = ['-isystem', '$folder/include', '-isystem', '$wheel_tools/include']
cpp_link_args = ['-static-libstdc++', '-L$folder/lib', '-L$wheel_tools/lib', '-Wl,-rpath-link,$wheel_tools/lib']
END
}

dev_wheel() {
  command -v micromamba >/dev/null || die "the wheel's compiler comes from conda-forge, and that needs micromamba"
  install_packages "${build_packages[@]}" patchelf python3-venv
  conda_install "$wheel_tools" gxx_linux-64=13 sysroot_linux-64=2.28 elfutils=0.194 libunwind=1.8 libsqlite zlib zstd
  install_python_packages "$root/tools/setup/wheel/requirements.txt"
  describe_wheel_libraries
  rm -rf "$build/wheel"
  local options=(--native-file="$build-wheel-libraries/machine.ini" "$@")
  PKG_CONFIG_LIBDIR=$build-wheel-libraries "$venv/bin/python" -m pip wheel --disable-pip-version-check --no-deps \
    --wheel-dir "$build/wheel/bare" --config-settings=build-dir="$build-manylinux" \
    "${options[@]/#/--config-settings=setup-args=}" "$root"
  "$venv/bin/python" "$root/tools/setup/wheel/finish.py" "$build"/wheel/bare/*.whl "$wheel_tools" "$build/wheel"
  rm -r "$build/wheel/bare"
}

# For the test that installs the wheel where there is only glibc 2.28, Python, PyOpenCL and PoCL.
install_oldest_system() {
  install_packages bubblewrap
  conda_install "$oldest_python" python=3.10 pip pyopencl pocl-cpu
  export TEST_OLDEST_ROOT=$wheel_tools/x86_64-conda-linux-gnu/sysroot TEST_OLDEST_PYTHON=$oldest_python
}
