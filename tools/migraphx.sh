#!/usr/bin/env bash
# migraphx.sh FOLDER [ARGS]: checks the tarball of build/release against real MIGraphX, on its `ref`
# target, or with ARGS runs `infermeter ARGS` there. FOLDER keeps a Debian unstable root.
set -euo pipefail

project=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
build=$project/build/release
mkdir -p "$1"
folder=$(readlink -f "$1")
shift
root=$folder/root

say() { echo "migraphx: $*" >&2; }
fail() { say "$@" && exit 2; }

make_root() {
  local as_root=() mirror=${DEBIAN_MIRROR:-} free_gb
  [[ $EUID == 0 ]] || as_root=(sudo)
  PATH=$PATH:/usr/sbin command -v debootstrap >/dev/null || fail "install debootstrap first"
  if [[ -z $mirror ]] && command -v apt-get >/dev/null; then
    mirror=$(apt-get indextargets --format "\$(REPO_URI)" 'Origin: Debian' 'Label: Debian' | sed -n 1p)
  fi
  [[ -n $mirror ]] || fail "apt knows no Debian mirror; run apt-get update, or set DEBIAN_MIRROR"
  free_gb=$(df --output=avail --block-size=1G "$folder" | tail -1)
  ((free_gb >= 10)) || fail "the root needs 10 GB free in $folder"

  say "making a Debian unstable root in $root (once; about 7 GB)"
  "${as_root[@]}" rm -rf --one-file-system "$root"
  "${as_root[@]}" debootstrap --variant=minbase sid "$root" "$mirror"
  # libmigraphx-c-dev's header includes one that only migraphx-dev has.
  "${as_root[@]}" chroot "$root" env DEBIAN_FRONTEND=noninteractive \
    apt-get install --yes --no-install-recommends libmigraphx-c-dev migraphx migraphx-dev
  touch "$folder/complete"
}

# That MIGraphX needs the root's newer C library. In a private mount namespace the root's /usr takes
# the place of the system's, so a program runs unchanged, and the caller's files stay in reach.
in_root() {
  # shellcheck disable=SC2016 # the inner shell expands them
  ROCM_PATH=/usr unshare --map-root-user --mount sh -ec '
    mount --bind "$0/etc/ld.so.cache" /etc/ld.so.cache
    mount --bind "$0/usr" /usr
    exec "$@"' "$root" "$@"
}

# With no Python environment in sight, as for a user who has only the tarball.
packaged() {
  in_root env -i PATH=/usr/bin HOME="$work" ROCM_PATH=/usr "$work/tarball/bin/infermeter" "$@"
}

# Prints a Python expression of `d`, the JSON document on standard input.
field() { python -c "import json, sys; d = json.load(sys.stdin); print($1)"; }

# The built-in models would take `ref` minutes.
write_model() {
  python - "$1" <<'END'
import sys, onnx, onnx.parser
onnx.save(onnx.parser.parse_model("""
<ir_version: 8, opset_import: ["": 17]>
dense (float[1, 2] x) => (float[1, 3] y) <float[2, 3] w = {1, -2, 3, -4, 5, -6}> {
    product = MatMul(x, w)
    y = Softmax(product)
}"""), sys.argv[1])
END
}

unpack_tarball() {
  python "$project/tools/package.py" "$build" --output "$work" >/dev/null
  mkdir "$work/tarball"
  tar --extract --file "$work"/*.tar.gz --directory "$work/tarball" --strip-components 1
}

check_header() {
  local version prefix
  version=$(packaged backends --json - |
    field 'next(b.get("version") or sys.exit(b["reason"]) for b in d["backends"] if b["name"] == "migraphx")')
  say "our declarations against the header of $version"
  prefix=$(python -c 'import sys; print(sys.prefix)')
  # The root's own C library has its headers there too, and they must not hide the compiler's.
  g++ -std=c++20 -I"$project/src" -idirafter "$root/usr/include" -o "$work/header" \
    "$project/tools/migraphx_header.cpp" "$project/src/backends/migraphx/types.cpp" \
    "$build/src/libinfermeter_base.a" -L"$prefix/lib" -Wl,-rpath,"$prefix/lib" -lfmt -lxxhash -ldl
  "$work/header" "$version"
}

check_conformance() {
  say "the tarball's own conformance cases"
  packaged backends --check --backend migraphx --device ref

  say "the unit tests that need the library"
  INFERMETER_TEST_DEVICES=migraphx:ref in_root "$build/bin/infermeter-tests" --gtest_brief=1 \
    --gtest_filter='*Conformance*:Migraphx.*'
}

check_artifacts() {
  local agrees
  say "a row against the bundled reference"
  write_model "$work/model.onnx"
  agrees=$(packaged bench "$work/model.onnx" --backend migraphx --device ref --warmup 1 \
    --iterations 4 --json - | field 'd["results"][0]["error"]["rel_l2"] < 1e-5')
  [[ $agrees == True ]] || fail "its outputs differ from ONNX Runtime's"

  say "our .mxr in migraphx-driver"
  packaged compile "$work/model.onnx" --backend migraphx --device ref -o "$work/ours.mxr"
  in_root migraphx-driver run "$work/ours.mxr" --migraphx --ref >"$work/log"

  say "migraphx-driver's .mxr in ours"
  in_root migraphx-driver compile "$work/model.onnx" --ref --binary --output "$work/theirs.mxr" >"$work/log"
  packaged bench "$work/theirs.mxr" --device ref --warmup 1 --iterations 4
}

unshare --map-root-user --mount true || fail "this system gives no private mount namespaces"
[[ -f $folder/complete ]] || make_root >&2
if (($# > 0)); then
  in_root "$build/bin/infermeter" "$@"
else
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  unpack_tarball
  check_header
  check_conformance
  check_artifacts
  say "all passed"
fi
