# tools/dev lint: each kind of file goes to its formatter and its linter.

all_files() {
  find .ci examples shim src tests tools -name __pycache__ -prune -o -type f -print | sort
}

dev_lint() {
  local file files=() cpp=() units=() python=() typed=() shell=()
  for file; do
    [[ -f $file ]] || bad_usage "$file is not a file"
    files+=("$(realpath --relative-base="$root" "$file")")
  done
  cd "$root" || exit
  (($# > 0)) || mapfile -t files < <(all_files)
  for file in "${files[@]}"; do
    case $file in
      *.cpp) cpp+=("$file") units+=("$file") ;;
      *.hpp | *.h | *.cu) cpp+=("$file") ;;
      tests/gpu/scripts/torch_cases.py | tests/gpu/scripts/advice_*.py | tests/gpu/scripts/*_add.py) python+=("$file") ;;
      tests/bench/*.py | tests/gpu/*.py | src/*.py | tools/*.py | examples/*.py) python+=("$file") typed+=("$file") ;;
      *.py) python+=("$file") ;;
      *.sh | tools/dev | .ci/run) shell+=("$file") ;;
    esac
  done

  # .ci/run counts these with the tests' results.
  if [[ -z ${CLPROF_KEEP_RESULTS:-} ]]; then
    results=$build/lint-results
    forget_results
  fi
  prerequisite install_packages "${build_packages[@]}" "${lint_packages[@]}"
  if ((${#cpp[@]} > 0)); then check clang-format clang-format --dry-run --Werror "${cpp[@]}"; fi
  if ((${#units[@]} > 0)); then
    prerequisite configure "$build" -Dtests=true
    check clang-tidy "$system_python" tools/setup/tidy.py "$build" "$cache/tidy" "${units[@]}"
  fi
  if ((${#python[@]} > 0)); then
    prerequisite install_python_packages "$root/tests/requirements.txt"
    prerequisite install_python_packages "$root/tools/setup/linters.txt"
    check ruff-check "$venv/bin/ruff" check "${python[@]}"
    check ruff-format "$venv/bin/ruff" format --diff "${python[@]}"
  fi
  if ((${#typed[@]} > 0)); then check mypy "$venv/bin/mypy" --strict "${typed[@]}"; fi
  if ((${#shell[@]} > 0)); then check shellcheck shellcheck "${shell[@]}"; fi
  tally
}
