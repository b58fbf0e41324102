#!/usr/bin/env bash
# package.sh TOOLCHAIN WORK_DIR: builds WORK_DIR/keel-VERSION-linux-ARCH.tar.gz, which runs from
# any folder on any system with glibc 2.28, and proves both. `tools/dev package` makes the
# toolchain, a conda environment, from tools/packages/toolchain.conda.
set -euo pipefail
toolchain=$1 work=$2
root=$(cd "$(dirname "$0")/.." && pwd)
oldest_glibc=2.28

# The system's protozero (headers only; conda-forge has none), without the system's C library.
mkdir -p "$work/include"
ln -sfn /usr/include/protozero "$work/include/protozero"

triple=$(uname -m)-conda-linux-gnu
PKG_CONFIG_LIBDIR=$toolchain/lib/pkgconfig cmake -S "$root" -B "$work/build" -G Ninja \
    -DCMAKE_C_COMPILER="$toolchain/bin/$triple-gcc" -DCMAKE_CXX_COMPILER="$toolchain/bin/$triple-g++" \
    -DCMAKE_PREFIX_PATH="$toolchain;$work" -DCMAKE_IGNORE_PREFIX_PATH="/;/usr;/usr/local;/opt/rocm" \
    -DCMAKE_EXE_LINKER_FLAGS="-Wl,-rpath-link,$toolchain/lib" -DROCM_PATH="$toolchain"
cmake --build "$work/build" -j "${KEEL_JOBS:-$(nproc)}"

name=keel-$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$work/build/CMakeCache.txt")-linux-$(uname -m)
stage=$work/$name
rm -rf "$stage"
cmake --install "$work/build" --prefix "$stage" --strip >/dev/null
cp "$root/LICENSE" "$stage"

elf_files() { find "$stage" -type f \( -name '*.so*' -o -path '*/bin/*' \) -exec sh -c 'head -c4 "$1" | grep -q ELF' - {} \; -print; }
needs_of() { objdump -p "$1" | awk '$1 == "NEEDED" { print $2 }'; }

# Libraries that only the keel command and the exporters load go along; glibc and ROCm do not.
bundled=$stage/lib/keel/bundled
mkdir -p "$bundled"
bundle_for() {
    local library
    for library in $(needs_of "$1"); do
        [[ -e $toolchain/lib/$library && ! -e $bundled/$library && $library != libhsa* ]] || continue
        cp -L "$toolchain/lib/$library" "$bundled"
        strip "$bundled/$library"
        bundle_for "$bundled/$library"
    done
}
for file in $(elf_files); do bundle_for "$file"; done
for file in $(elf_files); do
    "$toolchain/bin/patchelf" --remove-rpath "$file"
    for library in $(needs_of "$file"); do
        [[ -e $bundled/$library ]] || continue
        "$toolchain/bin/patchelf" --set-rpath "\$ORIGIN/$(realpath --relative-to="$(dirname "$file")" "$bundled")" "$file"
        break
    done
done

newest=$(elf_files | xargs objdump -T | grep -o 'GLIBC_[0-9.]*' | cut -d_ -f2 | sort -Vu | tail -n1)
if [[ $(printf '%s\n' "$newest" $oldest_glibc | sort -V | tail -n1) != "$oldest_glibc" ]]; then
    echo "the package needs glibc $newest, which is newer than $oldest_glibc" >&2
    exit 1
fi
tar -C "$work" --owner=0 --group=0 -czf "$stage.tar.gz" "$name"

trial=$(mktemp -d)
trap 'rm -rf "$trial"' EXIT
tar -C "$trial" -xzf "$stage.tar.gz"
if ldd "$trial/$name/bin/keel" "$trial/$name"/lib/keel/{exporters,analysers,companions}/*.so | grep -F -e "$toolchain" -e 'not found'; then
    echo "the package depends on the libraries above" >&2
    exit 1
fi
clang-19 -O2 -g -fopenmp "$root/examples/heat.c" -o "$trial/heat" -lm
"$trial/$name/bin/keel" run -o "$trial/trace" -- "$trial/heat"
"$trial/$name/bin/keel" report "$trial/trace" | grep -q 'heat\.c:'
echo "$stage.tar.gz (needs glibc $newest)"
