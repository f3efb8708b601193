#!/usr/bin/env bash
# migraphx.sh FOLDER [ARGS]: checks the MIGraphX back end against the real library, on its `ref`
# target, or with ARGS runs `infermeter ARGS` there. FOLDER keeps a Debian unstable root.
#
# That library needs the root's newer C library. The project is built as usual, but linked to start
# through the root's loader, so only making the root takes privileges.
set -euo pipefail

project=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
build=$project/build/migraphx
mkdir -p "$1"
folder=$(readlink -f "$1")
shift
root=$folder/root
libraries=$root/usr/lib/$(uname -m)-linux-gnu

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

build() {
  [[ -f $build/build.ninja ]] ||
    cmake -S "$project" -B "$build" --preset release --log-level=WARNING \
      -DCMAKE_PREFIX_PATH="$(python -c 'import sys; print(sys.prefix)')" \
      -DMIGRAPHX_INCLUDE_DIR="$root/usr/include" \
      -DCMAKE_EXE_LINKER_FLAGS="-Wl,--dynamic-linker=$loader"
  ninja -C "$build" --quiet "$@"
}

# The build's own search path comes first, and holds an older C++ library than MIGraphX may need.
in_root() {
  LD_LIBRARY_PATH=$libraries:$libraries/migraphx/lib LD_PRELOAD=$libraries/libstdc++.so.6 "$@"
}
infermeter() { in_root "$build/bin/infermeter" "$@"; }
driver() { in_root "$loader" "$root/usr/bin/migraphx-driver" "$@"; }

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

check() {
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  say "the conformance suite"
  INFERMETER_TEST_DEVICES=migraphx:ref in_root "$build/bin/infermeter-tests" --gtest_brief=1 \
    --gtest_filter='*Conformance*:Migraphx.*'

  say "our .mxr in migraphx-driver"
  write_model "$work/model.onnx"
  infermeter compile "$work/model.onnx" --backend migraphx --device ref -o "$work/ours.mxr"
  driver run "$work/ours.mxr" --migraphx --ref >"$work/log"

  say "migraphx-driver's .mxr in ours"
  driver compile "$work/model.onnx" --ref --binary --output "$work/theirs.mxr" >"$work/log"
  infermeter bench "$work/theirs.mxr" --device ref --warmup 1 --iterations 4
  say "all passed"
}

[[ -f $folder/complete ]] || make_root >&2
loader=$(echo "$libraries"/ld-linux-*)
if (($# > 0)); then
  build infermeter >&2
  infermeter "$@"
else
  build infermeter infermeter-tests >&2
  check
fi
