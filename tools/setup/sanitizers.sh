# The builds with sanitizers, and what runs in them. They are Clang's, since libFuzzer is.

asan_build=$build-address
tsan_build=$build-thread
fuzz_targets=(pattern config counters legacy_log trace database live_log log)
sanitized_hosts=(
  shim/libclprof.so tests/sanitized/libplain_dlsym.so
  tests/fakes/{libfake_driver.so,cuda/libcupti{.so.13,-older11.so.11,-older12.so.12,-newer.so.13}}
  tests/programs/{endurance,fragile,launch,lifecycle}
  tests/programs/cuda/{script,libguest.so,libguest_of_newer.so,libguest_with_dlopen.so,libnvidia-opencl.so}
)

export UBSAN_OPTIONS=print_stacktrace=1 TSAN_OPTIONS=halt_on_error=1
# Clang 14's sanitizers crash under the wider address randomization of newer kernels.
fixed_addresses=(env)
if setarch -R true 2>/dev/null; then fixed_addresses=(setarch -R); fi

# configure_sanitized FOLDER SANITIZERS [COMPILER FLAG]
configure_sanitized() {
  CXX="$(command -v ccache || true) clang++" configure "$1" -Db_sanitize="$2" -Db_lundef=false \
    -Doptimization=1 -Dcpp_args="${3:-} -fno-sanitize-recover=all -gline-tables-only"
}

configure_sanitizers() {
  install_packages "${build_packages[@]}" "${test_packages[@]}" "${sanitizer_packages[@]}"
  # The library spells out the types of functions that the build's headers may lack.
  configure_sanitized "$asan_build" address,undefined "-fsanitize=fuzzer-no-link -fno-sanitize=function"
  configure_sanitized "$tsan_build" thread
}

# sanitized_unit_tests NAME FOLDER SUITE. Meson builds only what the suite needs.
sanitized_unit_tests() {
  unit_tests "$1" "$2" --suite "$3" --timeout-multiplier 10 --wrapper "${fixed_addresses[*]}"
}

# run_fuzzer TARGET CORPUS [LIBFUZZER OPTION...]: new inputs go to the folder CORPUS, and findings beside it.
# The entropic schedule is off, since its bookkeeping took three quarters of the time.
# A live log is a log, so the two have the same seeds.
run_fuzzer() {
  mkdir -p "$2"
  ninja -C "$asan_build" "tests/fuzz/$1" &&
    "${fixed_addresses[@]}" "$asan_build/tests/fuzz/$1" -max_len=10000 -timeout=60 -malloc_limit_mb=256 \
      -entropic=0 -print_final_stats=1 -artifact_prefix="$2-" "${@:3}" "$2" "$root/tests/fuzz/seeds/${1#live_}"
}

# The seeds, which include every past finding, and the same few mutations each time.
quick_fuzz() {
  local corpus=$asan_build/quick-corpus/$1
  rm -rf "$corpus"
  run_fuzzer "$1" "$corpus" -seed=1 -runs=2000 -reload=0 -verbosity=0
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
  configure_sanitizers
  for word in "${targets[@]:-${fuzz_targets[@]}}"; do
    say "fuzzing $word"
    run_fuzzer "$word" "$asan_build/corpus/$word" -max_total_time=600 "${options[@]}"
  done
}

# sanitized_shim_tests NAME FOLDER: the library and its hosts come from FOLDER, and the tool from the usual build.
sanitized_shim_tests() {
  prerequisite ninja -C "$2" "${sanitized_hosts[@]}"
  # The symbolizer would inherit the preload, which only a sanitized program can load.
  local tsan=halt_on_error=1:symbolize=0:atexit_sleep_ms=0:die_after_fork=0:report_thread_leaks=0:suppressions=$root/tests/sanitized/tsan.supp
  step "$1" env -C "$root/tests/integration" CLPROF_BUILD="$build" CLPROF_SANITIZED_BUILD="$2" \
    ASAN_OPTIONS=detect_leaks=0:symbolize=0 TSAN_OPTIONS="$tsan" \
    "${fixed_addresses[@]}" "${pytest[@]}" \
    "@$root/tests/sanitized/tests.txt" --junitxml="$results/$1.xml"
}

dev_sanitize() {
  (($# == 0)) || bad_usage "sanitize takes no arguments"
  forget_results
  prerequisite dev_build
  prerequisite configure_sanitizers
  prerequisite install_python_packages "$root/tests/requirements.txt"
  sanitized_shim_tests shim-asan "$asan_build"
  sanitized_shim_tests shim-tsan "$tsan_build"
  tally
}
