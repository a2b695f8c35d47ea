# CUDA's headers and CUPTI, from the wheels that NVIDIA publishes.

# The third of each is there for crt/host_defines.h, which CUPTI's headers need. The tests need NVTX.
declare -A cuda_wheels=(
  [11]="nvidia-cuda-cupti-cu11==11.8.87 nvidia-cuda-runtime-cu11==11.8.89 nvidia-cuda-nvcc-cu11==11.8.89"
  [12]="nvidia-cuda-cupti-cu12==12.9.79 nvidia-cuda-runtime-cu12==12.9.79 nvidia-cuda-nvcc-cu12==12.9.86"
  [13]="nvidia-cuda-cupti==13.0.85 nvidia-cuda-runtime==13.0.96 nvidia-cuda-crt==13.0.88 nvidia-nvtx==13.0.85"
)

# unpack_cuda_wheels MAJOR: makes $build/cuda-MAJOR/{include,lib}. Callers test its status, which turns off set -e.
unpack_cuda_wheels() {
  local folder=$build/cuda-$1 download=$build/cuda-$1-download wheels
  [[ $(cat "$folder/wheels.txt" 2>/dev/null) != "${cuda_wheels[$1]}" ]] || return 0
  read -ra wheels <<<"${cuda_wheels[$1]}"
  say "unpacking NVIDIA's wheels into $(realpath -m --relative-base=. "$folder"): ${wheels[*]}"
  rm -rf "$folder" "$download"
  make_venv &&
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps --no-compile \
      --retries 2 --only-binary :all: --target "$download" "${wheels[@]}" &&
    mkdir -p "$folder/include" "$folder/lib" &&
    cp -r "$download"/nvidia/*/include/. "$folder/include" &&
    mv "$download"/nvidia/*/lib/libcupti.so.* "$folder/lib" &&
    rm -rf "$download" &&
    echo "${cuda_wheels[$1]}" >"$folder/wheels.txt"
}

unpack_all_cuda_wheels() {
  local major
  for major in 11 12 13; do
    unpack_cuda_wheels "$major" || die "the tests need NVIDIA's wheels: ${cuda_wheels[$major]}"
  done
}

# lacks_cuda_headers FOLDER: whether Meson has just looked for them in vain.
lacks_cuda_headers() { grep -qs 'CUDA and CUPTI headers.* NO' "$1/meson-logs/meson-log.txt"; }

fetch_cuda_headers() { (install_packages python3-venv) && unpack_cuda_wheels 13; }
