# The builds with sanitizers, and the fuzzers that run in the first of them.

asan_build=$build-sanitized
fuzz_targets=(pattern config legacy_log log)

export UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 TSAN_OPTIONS=halt_on_error=1
# These sanitizers crash under the wider address randomization of newer kernels.
fixed_addresses=(env)
if setarch -R true 2>/dev/null; then fixed_addresses=(setarch -R); fi

# configure_sanitized FOLDER SANITIZERS [COMPILER FLAG...]
configure_sanitized() {
  install_packages "${build_packages[@]}" "${test_packages[@]}" "${sanitizer_packages[@]}"
  CXX=${CLPROF_CLANG:-clang++} configure "$1" -Db_sanitize="$2" -Db_lundef=false -Doptimization=1 -Ddebug=false \
    -Dcuda=disabled -Dcpp_args="-gline-tables-only -fno-sanitize-recover=all ${*:3}"
}

configure_asan() { configure_sanitized "$asan_build" address,undefined -fsanitize=fuzzer-no-link; }

# run_fuzzer TARGET CORPUS [LIBFUZZER OPTION...]: new inputs go to the folder CORPUS, and findings beside it.
# The entropic schedule is off, since its bookkeeping took three quarters of the time.
run_fuzzer() {
  mkdir -p "$2"
  ninja -C "$asan_build" "tests/fuzz/$1" &&
    "${fixed_addresses[@]}" "$asan_build/tests/fuzz/$1" -max_len=10000 -timeout=60 -malloc_limit_mb=256 \
      -entropic=0 -print_final_stats=1 -artifact_prefix="$2-" "${@:3}" "$2" "$root/tests/fuzz/seeds/$1"
}

# The seeds, which include every past finding, and the same few mutations each time.
quick_fuzz() {
  local corpus=$asan_build/quick-corpus/$1
  rm -rf "$corpus"
  run_fuzzer "$1" "$corpus" -seed=1 -runs=3000 -reload=0 -verbosity=0
}

dev_fuzz() {
  local word targets=() options=()
  for word; do
    if [[ $word == -* ]]; then
      options+=("$word")
    elif [[ " ${fuzz_targets[*]} " == *" $word "* ]]; then
      targets+=("$word")
    else
      bad_usage "'$word' is not one of the fuzz targets: ${fuzz_targets[*]}"
    fi
  done
  configure_asan
  for word in "${targets[@]:-${fuzz_targets[@]}}"; do
    say "fuzzing $word"
    run_fuzzer "$word" "$asan_build/corpus/$word" -max_total_time=600 "${options[@]}"
  done
}
