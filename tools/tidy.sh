#!/usr/bin/env bash
# tidy.sh BUILD_DIR [OTHER...] FILE: runs clang-tidy on one source file, and prints nothing if it is
# clean. The others are checked in the same run, as if FILE began by including them.
set -euo pipefail
build=$1 file=${!#}
others=()
for other in "${@:2:$#-2}"; do others+=("--extra-arg=--include=$PWD/$other"); done

# Test programs that another compiler builds are not in the compilation database.
if grep -qF "\"file\": \"$PWD/$file\"" "$build/compile_commands.json"; then
    flags=(-p "$build" --extra-arg=-Wno-unknown-warning-option --extra-arg=-Wno-error)
elif grep -qE '^#include [<"](lttng|tracy)' "$file"; then
    echo "skipped $file: it is only built where the benchmarks' peers are installed"
    exit 0
elif grep -q '<hip/' "$file"; then
    flags=(-- -x hip --offload-host-only -nogpulib -std=c++17 -w)
elif grep -q '<Kokkos_Core.hpp>' "$file"; then
    flags=(-- -std=c++14 -fopenmp -w -isystem /usr/include/trilinos)
elif grep -q '<mpi.h>' "$file"; then
    flags=(-- -w -I"$(pkg-config --variable=includedir ompi-c)")
else
    flags=(-- -fopenmp -w -Isdk/include -Itools/gpusim/include)
    [[ $file != *.cpp ]] || flags+=(-std=c++20)
fi
report=$(clang-tidy-19 --quiet "$file" "${others[@]}" "${flags[@]}" 2>&1) || { echo "$report"; exit 1; }
