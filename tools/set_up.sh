# shellcheck shell=bash disable=SC2154 # ./dev sets root, state and prefix, and then reads this file
# Installs the parts that ./dev's commands need. The build environment's packages are listed in
# environment.yml, and the groups of wheels in pyproject.toml.

say() { echo "dev: $*" >&2; }

# need PART...: the conda packages of each part have a folder of their own, so that no later part
# changes a compiler or a library that the program was built with.
need() {
  local part
  for part; do
    case $part in
      build)
        local specs
        mapfile -t specs < <(sed -n '/^dependencies:/,$s/^ *- \([^ ]*\).*/\1/p' "$root/environment.yml")
        packages env "the compiler and the libraries (310 MB)" "${specs[@]}"
        wheels build "ONNX Runtime and OpenVINO (90 MB)"
        ;;
      tvm) wheels tvm "TVM and its tuner (180 MB)" ;;
      scripts) wheels scripts "what the benchmarks and tests import (15 MB)" ;;
      gtest) packages gtest GoogleTest gtest=1.18.0 ;;
      linters)
        # clang-22 holds the built-in headers that clang-tidy parses, and libFuzzer.
        packages linters "clang's tools (220 MB)" clang-22=22.1.0 clang-tools=22.1.0 shellcheck=0.11.0
        wheels linters "ruff and mypy (25 MB)"
        ;;
      packaging)
        packages packaging patchelf patchelf=0.19.2
        wheels packaging Hatchling
        ;;
      tests)
        wheels tests "pytest, Ray and PyTorch's exporter (85 MB)"
        # These are in reach only of the tests that name them.
        packages runtimes/torch "PyTorch for the CPU (140 MB)" python=3.12 "pytorch=2.13.0=cpu_generic*"
        packages runtimes/vulkan "Mesa's software Vulkan driver (55 MB)" mesa-lavapipe=26.2.3 libvulkan-loader
        wheel runtimes/onnxruntime-gpu onnxruntime-gpu==1.32.0
        wheel runtimes/webgpu onnxruntime-ep-webgpu==0.5.0
        wheel runtimes/tensorrt-10 tensorrt-cu13-bindings==10.16.1.11
        wheel runtimes/tensorrt-11 tensorrt-cu13-bindings==11.4.0.106
        ;;
    esac
  done
}

# packages FOLDER DESCRIPTION SPEC...
packages() { once "$state/$1/dev.stamp" "${*:3}" "installing $2" create_environment "$state/$1" "${@:3}"; }

# wheels GROUP DESCRIPTION
wheels() {
  once "$prefix/$1.stamp" "$(sed -n "/^\[dependency-groups]/,/^\[tool/p" "$root/pyproject.toml")" \
    "installing $2" pip_install --group "$root/pyproject.toml:$1"
}

# wheel FOLDER SPEC
wheel() { once "$state/$1/dev.stamp" "$2" "installing $2" pip_install --upgrade --target "$state/$1" "$2"; }

pip_install() {
  "$prefix/bin/python" -m pip install --no-deps --no-compile --no-warn-script-location \
    --root-user-action ignore "$@"
}

# create_environment FOLDER SPEC...
create_environment() {
  local client
  rm -rf "$1"
  # The builds have found their compiler and libraries in the folder that has just gone.
  [[ $1 != "$prefix" ]] || rm -rf "$root"/build/{release,package,lint,sanitize,fuzz}
  for client in micromamba mamba conda; do
    command -v $client >/dev/null || continue
    $client create --yes --override-channels --channel conda-forge --prefix "$@"
    return
  done
  if ! "$system_python" -m pip --version >/dev/null 2>&1; then
    say "set-up needs micromamba, mamba, conda, or Python 3.10 or later with pip; install one"
    return 2
  fi
  once "$state/solver/dev.stamp" "$("$system_python" --version) 0.30.0" "installing a conda client" \
    "$system_python" -m pip install --upgrade --target "$state/solver" py-rattler==0.30.0
  PYTHONPATH=$state/solver "$system_python" "$root/tools/create_environment.py" "$@"
}

# once STAMP TEXT MESSAGE COMMAND...: runs the command unless it has succeeded for that text, and
# in a checkout at this path, since an environment cannot move.
once() { is_done "$@" || locked "$1" perform "$@"; }
is_done() { [[ -f $1 && $(<"$1") == "$root $2" ]]; }
perform() {
  # Another ./dev may have done it while this one waited for the lock.
  ! is_done "$@" || return 0
  say "$3"
  with_progress "${@:4}"
  echo "$root $2" >"$1"
}

# locked PATH COMMAND...: two ./dev calls may run at once, but never on the same path.
locked() {
  local name=${1#"$root"/}
  mkdir -p "$state/locks"
  (
    if command -v flock >/dev/null; then flock 9; fi
    "${@:2}"
  ) 9>"$state/locks/${name//\//-}" </dev/null >&2
}

# A terminal gets the command's own display. A pipe gets its latest line at most every ten seconds,
# and everything if it fails.
with_progress() {
  [[ ! -t 2 ]] || { "$@"; return; }
  local line lines=() due=$((SECONDS + 10))
  while IFS= read -r line || [[ -n $line ]]; do
    lines+=("$line")
    [[ $SECONDS -ge $due && $line == *[[:alnum:]]* ]] || continue
    say "${line:0:80}"
    due=$((SECONDS + 10))
  done < <("$@" 2>&1)
  wait $! || { local status=$?; printf '%s\n' "${lines[@]}" >&2; return $status; }
}
