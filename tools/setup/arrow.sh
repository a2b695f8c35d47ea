# Apache Arrow's headers and libraries, for clprof-parquet. Debian has none, but Arrow's own pyarrow wheel does.

# The tests read Parquet with the same release, so the pin is in their list.
arrow_wheel=$(grep -o '^pyarrow==[0-9.]*' "$root/tests/requirements.txt")

# Makes $build/arrow, where Meson looks. Callers test its status, which turns off set -e.
unpack_arrow() {
  local folder=$build/arrow download=$build/arrow-download
  [[ $(cat "$folder/wheel.txt" 2>/dev/null) != "$arrow_wheel" ]] || return 0
  say "unpacking $arrow_wheel into $(realpath -m --relative-base=. "$folder")"
  rm -rf "$folder" "$download"
  (install_packages python3-venv) && make_venv &&
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps --no-compile \
      --retries 2 --only-binary :all: --target "$download" "$arrow_wheel" &&
    mkdir -p "$folder/lib" &&
    mv "$download/pyarrow/include" "$folder" &&
    mv "$download"/pyarrow/lib{arrow,parquet}.so.* "$folder/lib" &&
    find "$download"/pyarrow-*.dist-info -name '[LN]*.txt' -exec mv {} "$folder" \; &&
    rm -rf "$download" &&
    ls "$folder/lib" >"$folder/libraries.txt" &&
    echo "$arrow_wheel" >"$folder/wheel.txt"
}

require_arrow() { unpack_arrow || die "clprof-parquet needs the wheel $arrow_wheel"; }

# offer_arrow [MESON OPTION...]
offer_arrow() {
  [[ $* == *-Dparquet=disabled* ]] || unpack_arrow ||
    say "$arrow_wheel could not be had, so Parquet needs an Arrow that pkg-config finds"
}

build_parquet_if_configured() {
  local target=tools/parquet/clprof-parquet
  if grep -q "^build $target:" "$build/build.ninja"; then ninja -C "$build" "$target"; fi
}
