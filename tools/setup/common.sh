# What tools/dev and .ci/run share: folders, messages, and steps whose results are counted.
# The caller sets $root.

build=$(realpath -m "${CLPROF_BUILD:-$root/build}")
venv=$build/venv
results=$build/results
# Debian's Python packages are for this one; the python3 on the PATH may be pyenv's or conda's.
system_python=/usr/bin/python3

# Where there is a ccache, all checkouts and the wheel's build share their objects. One with debug information
# holds its folder's path, and ccache keeps those apart. The two options, which only pip's newer Meson gives, cancel out.
export CCACHE_BASEDIR=$root CCACHE_IGNOREOPTIONS="-D_GLIBCXX_ASSERTIONS=1 -U_GLIBCXX_ASSERTIONS"

# shellcheck disable=SC2034
pytest=("$venv/bin/python" -m pytest --numprocesses=logical --maxprocesses=8 --dist=worksteal)

source "$root/tools/setup/packages.sh"
source "$root/tools/setup/cuda_wheels.sh"

say() { echo "==> $*" >&2; }
die() { echo "${0##*/}: $*" >&2 && exit 1; }
bad_usage() { echo "${0##*/}: $*; see tools/dev --help" >&2 && exit 2; }

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    die "there is no sudo here; run this as root: $*"
  fi
}

meson_setup() {
  local again=()
  [[ -f $1/build.ninja ]] && again=(--reconfigure)
  meson setup "${again[@]}" "$1" "$root" "${@:2}" 2>&1
}

# configure FOLDER [OPTION...]. It is done anew each time, to find packages that were installed since.
configure() {
  local output status=0
  say "configuring $(realpath -m --relative-base=. "$1")"
  output=$(meson_setup "$@") || status=$?
  if lacks_cuda_headers "$1"; then
    if [[ $* != *-Dnvidia_headers=* ]] && fetch_cuda_headers; then
      status=0
      output=$(meson_setup "$@" "-Dnvidia_headers=['$build/cuda-13/include']") || status=$?
    elif ((status == 0)); then
      say "CUDA's headers could not be had, so this build records only OpenCL"
    fi
  fi
  ((status == 0)) || die "meson setup failed:"$'\n'"$output"
}

forget_results() {
  rm -rf "$results"
  mkdir -p "$results"
}

# step NAME COMMAND...: goes on after a failure. The command writes its cases to $results/NAME.xml, as JUnit.
step() {
  local status=0
  say "$1"
  echo "unfinished" >"$results/$1.status"
  "${@:2}" || status=$?
  echo "$status" >"$results/$1.status"
}

# check NAME COMMAND...: a step that is a single case, judged by its exit status.
check() {
  step "$@"
  local outcome=
  [[ $(<"$results/$1.status") == 0 ]] || outcome="<failure/>"
  echo "<testsuite><testcase name=\"check\">$outcome</testcase></testsuite>" >"$results/$1.xml"
}

# prerequisite COMMAND...: a failure ends the run, still with the closing line.
prerequisite() {
  trap 'check set-up false; tally' EXIT
  "$@"
  trap - EXIT
}

# unit_tests NAME FOLDER [MESON TEST OPTION...]
unit_tests() {
  # Meson would take an earlier run's report for that of a program that has crashed.
  rm -f "$2"/*.xml "$2"/meson-logs/*.junit.xml
  step "$1" meson test -C "$2" --print-errorlogs "${@:3}"
  find "$2/meson-logs" -name '*.junit.xml' -exec cp {} "$results/$1.xml" \;
}

tally() { "$system_python" "$root/tools/setup/tally.py" "$results"; }
