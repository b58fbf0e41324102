#!/usr/bin/env bash
# run.sh BUILD_DIR address|thread JOBS [CTEST ARG...]
#
# Builds Keel with a sanitizer, and runs the tests of BUILD_DIR against that build. The tests, their
# programs and the simulator are not built again: they get the sanitizer's runtime by LD_PRELOAD.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
plain=$1 name=$2 jobs=$3
shift 3
build=$plain/$name
prefix=$build/prefix
reports=$build/reports

# What enters a program, and under ASan also the exporters, the sampler and the tests that link our code.
products='lib/libkeel\.so|lib/keel/(plugins|on-request|shims)/[^:]+'
units=()
# A test that starts Keel in both ways takes one under each sanitizer.
via=keel-run
case $name in
address)
    # Clang's, since a child that is forked while another thread allocates can hang in GCC 12's.
    export CC=clang-19 CXX=clang++-19
    flags='-fsanitize=address,undefined -fno-sanitize=function,vptr -fno-sanitize-recover=all'
    flags+=' -shared-libsan -D_GLIBCXX_ASSERTIONS'
    runtime=$(realpath "$($CC -print-file-name="libclang_rt.asan-$(uname -m).so")")
    products+='|lib/keel/(exporters|companions)/[^:]+'
    units=(pool config kfd-stream pal-model hsa-tracer-unit recording-unit)
    ;;
thread)
    flags=-fsanitize=thread
    via=preload
    runtime=$(realpath "$(c++ -print-file-name=libtsan.so)")
    ;;
esac

mkdir -p "$build"
[[ ! -d $plain/conda ]] || ln -sfn "$plain/conda" "$build/conda"
export LD_LIBRARY_PATH=$prefix/lib:${runtime%/*}
cmake -S "$here/../.." -B "$build" -G Ninja -DCMAKE_BUILD_TYPE=None -DKEEL_BUILD_TESTS=ON \
    -DCMAKE_C_FLAGS="$flags -O0 -g1 -w" -DCMAKE_CXX_FLAGS="$flags -O0 -g1 -w" >"$build/log"
mapfile -t files < <(ninja -C "$build" -t targets all | sed -nE "s#^($products):.*#\1#p")
ninja -C "$build" -j "$jobs" "${files[@]}" "${units[@]/#/test-}" >>"$build/log" ||
    { cat "$build/log"; exit 1; }

rm -rf "$prefix" "$reports"
mkdir "$prefix" "$reports"
cp -a "$plain"/{bin,lib,share} "$prefix"
(cd "$build" && cp --parents "${files[@]}" "$prefix")
# The sanitizers' dlopen ignores the ompt plugin's search path.
ln -s "$(c++ -print-file-name=libomp.so.5)" "$prefix/lib/libomp.so"

# Reports go to files, so that one fails the run even if no test looks at that process.
common="log_path=$reports/report:handle_segv=0:allocator_may_return_null=1:allow_addr2line=1"
export ASAN_OPTIONS=$common:detect_odr_violation=0:detect_leaks=0:verify_asan_link_order=0
export UBSAN_OPTIONS=$common:print_stacktrace=1
export TSAN_OPTIONS=$common:suppressions=$here/thread.supp:ignore_noninstrumented_modules=1
TSAN_OPTIONS+=:die_after_fork=0:report_thread_leaks=0:report_signal_unsafe=0:atexit_sleep_ms=0
# GCC 12's TSan takes a plugin's thread-local block that lies 16 bytes into a page for one with an
# old glibc's header. It then clears the range that those 16 bytes seem to name, and may crash.
TSAN_OPTIONS+=:intercept_tls_get_addr=0

# The patterns that apply to this sanitizer, as one.
left_out=$(sed -nE "s/^(both|$name) +//p" "$here/left-out.txt" | paste -sd'|')
# CTest would ignore a pattern that it cannot compile, and run every test.
if ctest --test-dir "$plain" -N -E "$left_out" | grep -F ': heap:'; then
    echo "CTest does not understand the patterns of left-out.txt" >&2
    exit 1
fi
status=0
# GCC 12's TSan can collide with the mappings that newer kernels choose at random.
"$here/../skips/ctest.sh" "$plain" setarch -R env KEEL_TEST_PREFIX="$prefix" KEEL_TEST_VIA=$via \
    LD_PRELOAD="$runtime:libstdc++.so.6" ctest -j "$jobs" -E "$left_out" "$@" || status=$?
if ((${#units[@]} && $# == 0)); then
    KEEL_CHECKED_BUILD=$plain "$here/../skips/ctest.sh" "$build" ctest -j "$jobs" \
        -R "^($(IFS='|' && echo "${units[*]}")):" || status=$?
fi
if [[ -n $(ls "$reports") ]]; then
    head -n 80 "$reports"/* | head -n 2000
    echo "the sanitizer's reports are in $reports" >&2
    status=1
fi
exit $status
