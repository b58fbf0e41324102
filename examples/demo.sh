#!/usr/bin/env bash
# demo.sh BUILD_DIR: profiles an OpenMP program, and then one that offloads to an AMD GPU.
set -euo pipefail
build=$1
examples=$(cd "$(dirname "$0")" && pwd)
keel=$build/bin/keel
llvm=$(realpath "$(clang-19 -print-resource-dir)/../..")
mkdir -p "$build/demo"
cd "$(dirname "$build")"
demo=$(basename "$build")/demo
rm -rf "$demo/heat-trace" "$demo/offload-trace"

printf '\n==> An OpenMP program: keel run -- heat\n\n'
clang-19 -O2 -g -fopenmp "$examples/heat.c" -o "$demo/heat" -lm
"$keel" run -o "$demo/heat-trace" -- "$demo/heat"

simulator=()
chip=$("$llvm/../bin/amdgpu-arch" 2>/dev/null | head -n1) || true
if [[ -n $chip ]]; then
    printf '\n==> An offloading program on this machine'\''s %s: keel run -- offload\n\n' "$chip"
else
    chip=gfx90a
    simulator=("$build/bin/keel-gpusim" --)
    printf '\n==> No AMD GPU here, so the next program runs on the real ROCm runtime over a simulated\n'
    printf '    driver, and its GPU times are made up: keel-gpusim -- keel run -- offload\n\n'
fi
clang-19 -O2 -g -fopenmp --offload-arch="$chip" -nogpulib "$examples/offload.c" -o "$demo/offload" \
    "$llvm/libomptarget.devicertl.a" -Wl,-rpath,"$llvm"
"${simulator[@]}" "$keel" run -o "$demo/offload-trace" -- "$demo/offload"

printf '\n==> Open either trace.pftrace at https://ui.perfetto.dev for the timeline.\n'
