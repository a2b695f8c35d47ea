#!/usr/bin/env bash
# Meson runs this after installing, so that LD_PRELOAD=libclprof.so needs no path.
# Usage: after_install.sh LIBRARY_FOLDER
set -u
folder=$1
PATH=$PATH:/usr/sbin:/sbin

# Meson 1.0 discards what a script prints, so write to Meson's own terminal or pipe.
meson_output=/proc/$PPID/fd/1
if [[ -n ${MESON_INSTALL_PREFIX:-} && -w $meson_output && (-c $meson_output || -p $meson_output) ]]; then
  exec >>"$meson_output"
fi

is_searched() {
  local searched
  while read -r searched; do
    [[ $searched -ef $folder ]] && return 0
  done < <(ldconfig -v -N -X 2>/dev/null | sed -n 's|^\(/[^:]*\):.*|\1|p')
  return 1
}

if [[ -n ${DESTDIR:-} ]]; then
  echo "For LD_PRELOAD=libclprof.so to work, run ldconfig once the files are in place, or set"
  echo "    export LD_LIBRARY_PATH=$(printf %q "$DESTDIR$folder")"
elif ! is_searched; then
  echo "The loader does not search $folder. For LD_PRELOAD=libclprof.so to work, set"
  echo "    export LD_LIBRARY_PATH=$(printf %q "$folder")"
elif ldconfig 2>/dev/null; then
  echo "Ran ldconfig, so LD_PRELOAD=libclprof.so works."
else
  echo "For LD_PRELOAD=libclprof.so to work, run 'sudo ldconfig', or set"
  echo "    export LD_LIBRARY_PATH=$(printf %q "$folder")"
fi
