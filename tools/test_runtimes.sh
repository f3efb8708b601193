#!/usr/bin/env bash
# test_runtimes.sh FOLDER: installs what the tests of GPU code load, each in a folder of its own, so
# that none of it is in reach of a command that does not name it.
set -euo pipefail

folder=$1

# install NAME VERSION COMMAND...
install() {
  local target=$folder/$1 stamp=$folder/$1.stamp
  [[ ! -f $stamp || $(<"$stamp") != "$2" ]] || return 0
  echo "dev: installing $1 for the tests" >&2
  rm -rf "$target"
  "${@:3}" "$target"
  echo "$2" >"$stamp"
}

wheel() {
  install "$1" "$2" python -m pip install --quiet --no-deps --root-user-action ignore "$2" --target
}

mkdir -p "$folder"
wheel onnxruntime-gpu onnxruntime-gpu==1.32.0
wheel webgpu onnxruntime-ep-webgpu==0.5.0
wheel tensorrt-10 tensorrt-cu13-bindings==10.16.1.11
wheel tensorrt-11 tensorrt-cu13-bindings==11.4.0.106

# Mesa's software Vulkan driver. The WebGPU tests report a skip without it.
mesa="mesa-lavapipe=26.2.3"
for client in micromamba mamba conda; do
  command -v $client >/dev/null || continue
  install vulkan $mesa $client create --quiet --yes --override-channels --channel conda-forge \
    $mesa libvulkan-loader --prefix
  break
done
