# PyPI's CUDA wheels of PyTorch, made to run with no GPU on the stand-ins of tests/fakes/cuda.

usual_pytorch=2.11.0
newest_pytorch=2.16.0
declare -A triton_for=([2.11.0]=3.6.0 [2.16.0]=3.9.0)

# download_pytorch VERSION PYTHON: into a virtual environment that is kept between runs.
download_pytorch() {
  local prefix=$cache/pytorch-$1 wanted
  wanted=$(echo "torch==$1" && echo "triton==${triton_for[$1]}" && echo "# $2" && cat "$root/tests/pytorch.txt")
  [[ $(cat "$prefix/installed.txt" 2>/dev/null) != "$wanted" ]] || return 0
  say "installing PyTorch $1 into $prefix"
  rm -rf "$prefix"
  "$2" -m venv "$prefix"
  "$prefix/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps --no-compile \
    --only-binary :all: -r <(echo "$wanted")
  echo "$wanted" >"$prefix/installed.txt"
}

# install_pytorch VERSION PYTHON: makes $build/pytorch/VERSION/python. The tests run on each that they find there.
install_pytorch() {
  local prefix=$cache/pytorch-$1 folder=$build/pytorch/$1 stand_ins=$build/tests/fakes/cuda
  if [[ ! -e $stand_ins/libcudart.so.13 ]]; then
    say "the build has no headers of CUDA 13, so PyTorch's tests are skipped"
    return
  fi
  download_pytorch "$@"
  rm -rf "${folder:?}/lib"
  "$system_python" "$root/tests/fakes/cuda/make_libraries.py" "$stand_ins" "$prefix"/lib/python3*/site-packages/torch/lib \
    "$folder/lib"
  # cuDNN's graph API has no stand-in. Compiled kernels and bytecode are kept, but not among the user's.
  cat >"$folder/python" <<END
#!/bin/bash
export LD_LIBRARY_PATH=${folder@Q}/lib:${stand_ins@Q}\${LD_LIBRARY_PATH:+:\$LD_LIBRARY_PATH}
export TORCH_CUDNN_V8_API_DISABLED=1 TORCH_CUDNN_SDPA_DEPRIORITIZED=1
export TRITON_LIBCUDA_PATH=${stand_ins@Q} TRITON_HOME=${folder@Q} TORCHINDUCTOR_CACHE_DIR=${folder@Q}/torchinductor_cache
export PYTHONPYCACHEPREFIX=${prefix@Q}/bytecode PYTHONDONTWRITEBYTECODE=
exec ${prefix@Q}/bin/python "\$@"
END
  chmod +x "$folder/python"
}
