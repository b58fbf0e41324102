#!/usr/bin/env bash
# demo.sh BUILD_DIR       finds the slow line of stars.c, fixes it, and compares the two runs.
# demo.sh BUILD_DIR gpu   profiles a program that offloads to an AMD GPU, real or simulated.
set -euo pipefail
build=$(realpath "$1")
examples=$(cd "$(dirname "$0")" && pwd)
export PATH=$build/bin:$PATH
mkdir -p "$build/demo"
cd "$build/demo"

heading() { printf '\n==> %s\n\n' "$*"; }

# Prints a command as a user would type it, and runs it.
show() {
    printf '$ %s\n' "$*"
    "$@"
}

find_a_slow_line() {
    rm -rf before after
    cp "$examples/stars.c" .

    heading "1. Profile a program that was not prepared for it in any way."
    show cc -O2 -g stars.c -o stars -lm
    show keel run -o before -- ./stars

    heading "2. That line measures the whole log again for every star. Use the length that is known."
    sed -i 's/text + strlen(text)/text + length/' stars.c
    diff "$examples/stars.c" stars.c || [[ $? == 1 ]]

    heading "3. Profile it again, and compare the two runs."
    show cc -O2 -g stars.c -o stars -lm
    show keel run -q -o after -- ./stars
    show keel diff before after

    heading "The traces are in $PWD, and the keel command is in $build/bin."
    echo "For a GPU program, run: tools/dev demo gpu"
}

profile_a_gpu_program() {
    local llvm chip simulator=()
    rm -rf offload-trace
    llvm=$(realpath "$(clang-19 -print-resource-dir)/../..")
    chip=$("$llvm/../bin/amdgpu-arch" 2>/dev/null | head -n1) || true
    if [[ -n $chip ]]; then
        heading "This program offloads to the machine's $chip."
    else
        chip=gfx90a
        simulator=(keel-gpusim --)
        heading "There is no AMD GPU here, so ROCm runs on a simulated driver. GPU times are made up."
    fi
    clang-19 -O2 -g -fopenmp --offload-arch="$chip" -nogpulib "$examples/offload.c" -o offload \
        "$llvm/libomptarget.devicertl.a" -Wl,-rpath,"$llvm"
    show "${simulator[@]}" keel run -o offload-trace -- ./offload
    heading "For the timeline, open $PWD/offload-trace/trace.pftrace at https://ui.perfetto.dev"
}

case ${2:-} in
"") find_a_slow_line ;;
gpu) profile_a_gpu_program ;;
*)
    echo "there is no demo called '$2'; give 'gpu', or nothing" >&2
    exit 2
    ;;
esac
