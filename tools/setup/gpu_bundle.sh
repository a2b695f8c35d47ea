# Gathers all that tests/gpu needs into one folder, to be copied to a machine with a GPU.

gpu_bundle=$build/gpu-bundle

# Each command is chained, since `step` turns off set -e.
gather_gpu_bundle() {
  local programs
  ninja -C "$build" gpu-programs tests/programs/launch &&
    rm -rf "$gpu_bundle" &&
    mkdir -p "$gpu_bundle"/{bin,lib,libunwind,scripts} &&
    mapfile -t programs < <(find "$build/tests/gpu" -maxdepth 1 -type f -executable 2>/dev/null) &&
    install --strip -t "$gpu_bundle/bin" "$build"/{shim/libclprof.so,tools/clprof/clprof} &&
    install -t "$gpu_bundle/bin" "${programs[@]}" "$build/tests/programs/launch" &&
    copy_libraries "$gpu_bundle/lib" "$gpu_bundle"/bin/{clprof,launch} &&
    cp -L "$(g++ -print-file-name=libunwind.so.8)" "$gpu_bundle/libunwind" &&
    cp "$root"/tests/gpu/*.py "$gpu_bundle" &&
    cp "$root"/tests/gpu/scripts/*.py "$gpu_bundle/scripts"
}

# copy_libraries FOLDER PROGRAM...: all but the C and C++ runtimes, which the drivers over there need too.
copy_libraries() {
  ldd "${@:2}" | sed -n 's|.* => \(/.*\) (0x.*|\1|p' | sort -u |
    grep -Ev '/lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so' | xargs -d '\n' cp -L -t "$1"
}

# With the python3 on the PATH, which is the one that may have PyTorch.
gpu_tests() { gather_gpu_bundle && python3 "$gpu_bundle/run.py" --junitxml "$results/gpu.xml"; }

# stand_in_tests VERSION: the same cases with no GPU, on this release of PyTorch.
stand_in_tests() {
  "$build/pytorch/$1/python" "$gpu_bundle/run.py" --stand-in "$build/tests/fakes/cuda" "${@:2}" \
    --junitxml "$results/stand-in-$1.xml"
}
