#!/usr/bin/env bash
# package.sh TOOLCHAIN WORK_DIR: compiles Keel once, and packs it into WORK_DIR as a wheel and as a
# tarball. Both need only glibc 2.28, and both are tried before this succeeds. `tools/dev package`
# makes the toolchain, a conda environment, from tools/packages/toolchain.conda.
set -euo pipefail
shopt -s nullglob
toolchain=$1 work=$2
root=$(cd "$(dirname "$0")/.." && pwd)
oldest_glibc=2.28
machine=$(uname -m)
python=$toolchain/bin/python
patchelf=$toolchain/bin/patchelf

fail() {
    echo "package.sh: $*" >&2
    exit 1
}

# The system lends what the toolchain lacks. Links keep its other headers and libraries out of the
# build. These libraries are static, so they are linked against the toolchain's older C library.
borrow_from_system() {
    local name
    mkdir -p "$work/include" "$work/lib/pkgconfig"
    for name in protozero libiberty otf2; do
        ln -sfn "/usr/include/$name" "$work/include/$name"
    done
    for name in libiberty.a libopen-trace-format2.a; do
        ln -sfn "$(cc -print-file-name=$name)" "$work/lib/$name"
    done
    printf '%s\n' 'Name: otf2' 'Description: OTF2' "Version: $(pkg-config --modversion otf2)" \
        "Cflags: -I$work/include" "Libs: -L$work/lib -lopen-trace-format2 -lm" \
        >"$work/lib/pkgconfig/otf2.pc"
}

configure() {
    local compiler=$toolchain/bin/$machine-conda-linux-gnu
    # manylinux 2.28 has an older libstdc++ than Keel needs, so each file gets a hidden copy. No C++
    # library may then be shared, which is why fmt is compiled from its headers.
    local link_flags="-static-libstdc++ -Wl,--exclude-libs,ALL,--as-needed"
    # The toolchain's HSA runtime needs a newer libstdc++ than the one that its compiler links.
    link_flags+=" -Wl,-rpath-link,$toolchain/lib,--allow-shlib-undefined"
    export PKG_CONFIG_LIBDIR=$toolchain/lib/pkgconfig:$work/lib/pkgconfig
    cmake -S "$root" -B "$work/build" -G Ninja \
        -DCMAKE_C_COMPILER="$compiler-gcc" -DCMAKE_CXX_COMPILER="$compiler-g++" \
        -DCMAKE_PREFIX_PATH="$toolchain;$toolchain/targets/$machine-linux;$work" \
        -DCMAKE_IGNORE_PREFIX_PATH="/;/usr;/usr/local;/opt/rocm" \
        -DCMAKE_EXE_LINKER_FLAGS="$link_flags" -DCMAKE_MODULE_LINKER_FLAGS="$link_flags" \
        -DCMAKE_CXX_FLAGS=-DFMT_HEADER_ONLY -DROCM_PATH="$toolchain" \
        -DKEEL_AMDGPU_CLANG="$(command -v clang-19)"
}

# CMake leaves out a part whose library it does not find. A package must have them all.
check_complete() {
    local plugins name
    ! grep '^KEEL_.*-NOTFOUND$' "$work/build/CMakeCache.txt" || fail "CMake did not find the above"
    plugins=$(grep -rhoP --include=CMakeLists.txt \
        'keel_(builtin_plugin|builtin_analyser|add_plugin)\(\K[a-z0-9-]+' "$root/plugins")
    ninja -C "$work/build" -t targets all >"$work/targets.txt"
    for name in $plugins keel-gpusim keel-self-test keel-bandwidth keel-bandwidth-kernels; do
        grep -q "^$name: " "$work/targets.txt" || fail "CMake left out $name; it says why above"
    done
}

elf_files() {
    find "$stage" -type f -exec sh -c 'head -c4 "$1" | grep -q ^.ELF' - {} \; ! -name '*.hsaco' -print
}
needs_of() { objdump -p "$1" | awk '$1 == "NEEDED" { print $2 }'; }

# The libraries that the keel command and the exporters load go along. glibc and ROCm do not.
bundle_for() {
    local library
    for library in $(needs_of "$1"); do
        [[ -e $toolchain/lib/$library && ! -e $bundled/$library && $library != libhsa* ]] || continue
        cp -L "$toolchain/lib/$library" "$bundled"
        strip "$bundled/$library"
        bundle_for "$bundled/$library"
    done
}

# Replaces the toolchain's folders in a file's search path with the package's own.
relocate() {
    local file=$1 library folders=() kind=()
    mapfile -t folders < <("$patchelf" --print-rpath "$file" | tr : '\n' | grep '^.ORIGIN/\.\./shims')
    for library in $(needs_of "$file"); do
        [[ -e $bundled/$library ]] || continue
        folders+=("\$ORIGIN/$(realpath --relative-to="$(dirname "$file")" "$bundled")")
        # Unlike RUNPATH, RPATH wins over LD_LIBRARY_PATH, where a cluster's modules often put an
        # older copy of a library.
        kind=(--force-rpath)
        break
    done
    # The user's LD_LIBRARY_PATH must still choose the ROCm.
    if needs_of "$file" | grep -q libhsa; then
        folders+=(/opt/rocm/lib)
        kind=()
    fi
    if ((${#folders[@]})); then
        "$patchelf" "${kind[@]}" --set-rpath "$(IFS=: && echo "${folders[*]}")" "$file"
    else
        "$patchelf" --remove-rpath "$file"
    fi
}

check_portable() {
    local file library newest
    for file in "$stage"/lib/libkeel.so "$stage"/lib/keel/{plugins,on-request,shims}/*; do
        for library in $(needs_of "$file"); do
            [[ ! -e $bundled/$library ]] || fail "$file would bring $library into a profiled program"
        done
    done
    newest=$(elf_files | xargs objdump -T | grep -o 'GLIBC_[0-9.]*' | cut -d_ -f2 | sort -Vu | tail -n1)
    printf '%s\n' "$newest" $oldest_glibc | sort -VC ||
        fail "the package needs glibc $newest, which is newer than $oldest_glibc"
}

# Packs the staged files where pyproject.toml has CMake install them, without compiling again.
make_wheel() {
    local data=$work/wheel-data
    rm -rf "$data"
    cp -rL "$stage" "$data"
    rm -r "$data/lib/keel/python" "$data/LICENSE"
    SKBUILD_WHEEL_FORCE_INCLUDE="$data=\${SKBUILD_DATA_DIR}" "$python" -m pip wheel --quiet \
        --no-build-isolation --no-deps --no-index --wheel-dir "$work" "$root" \
        -C wheel.cmake=false -C wheel.platlib=true -C "wheel.tags=$wheel_tag"
}

# try_installed PREFIX PYTHON: uses an unpacked package with no compiler and no toolchain in reach.
try_installed() {
    local prefix=$1 interpreter=$2 missing
    missing=$(ldd "$prefix"/bin/keel* "$prefix"/lib/keel/{bin,exporters,analysers,companions}/* |
        grep -F -e "$toolchain" -e 'not found' || true)
    [[ -z $missing ]] || fail "the package depends on $missing"

    rm -rf "$trial/trace"
    PATH=$prefix/bin keel run -o "$trial/trace" -f perfetto,sqlite,pprof,otf2 -- "$trial/heat"
    "$interpreter" -c 'import keel, sys; print(keel.report(sys.argv[1])["openmp_regions"])' \
        "$trial/trace" | grep -q 'heat\.c:' || fail "the report names no line of heat.c"
    PATH=$prefix/bin keel-gpusim -- "$prefix/bin/keel" agents | grep -q gfx90a ||
        fail "keel agents lists no simulated GPU"
}

# auditwheel refuses a wheel that breaks the manylinux policy, and adds any library that it lacks.
# Like a GPU's driver, the HSA runtime has to be the machine's own.
audit_wheel() {
    PATH=$toolchain/bin:$PATH auditwheel repair --plat "${wheel_tag#py3-none-}" --only-plat \
        --exclude 'libhsa-runtime64*' --wheel-dir "$trial/audited" "$wheel" 2>"$trial/audit.log" ||
        fail "auditwheel refuses the wheel: $(cat "$trial/audit.log")"
    "$python" -m zipfile --list "$trial"/audited/*.whl >"$trial/audited.txt"
    ! grep '\.libs/' "$trial/audited.txt" || fail "the wheel lacks the libraries above"
}

borrow_from_system
configure
check_complete
cmake --build "$work/build" -j "${KEEL_JOBS:-$(nproc)}"

version=$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$work/build/CMakeCache.txt")
name=keel-$version-linux-$machine
wheel_tag=py3-none-manylinux_${oldest_glibc/./_}_$machine
wheel=$work/keel_profiler-$version-$wheel_tag.whl
stage=$work/$name
bundled=$stage/lib/keel/bundled

rm -rf "$stage" "$wheel"
cmake --install "$work/build" --prefix "$stage" --strip >/dev/null
cp "$root/LICENSE" "$stage"
mkdir "$bundled"
for file in $(elf_files); do bundle_for "$file"; done
for file in $(elf_files); do relocate "$file"; done
"$python" "$root/tools/licences.py" "$toolchain" "$bundled" "$stage/share/keel/licences"
check_portable
tar -C "$work" --owner=0 --group=0 -czf "$stage.tar.gz" "$name"
make_wheel

trial=$(mktemp -d)
trap 'rm -rf "$trial"' EXIT
clang-19 -O2 -g -fopenmp "$root/examples/heat.c" -o "$trial/heat" -lm
tar -C "$trial" -xzf "$stage.tar.gz"
PYTHONPATH=$trial/$name/lib/keel/python try_installed "$trial/$name" "$python"
"$python" -m venv --without-pip "$trial/venv"
"$python" -m pip --python "$trial/venv/bin/python" install --quiet --no-index "$wheel"
try_installed "$trial/venv" "$trial/venv/bin/python"
audit_wheel
du -h "$wheel" "$stage.tar.gz"
