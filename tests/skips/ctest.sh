#!/usr/bin/env bash
# ctest.sh BUILD_DIR [COMMAND...] ctest [ARG...]
#
# Runs that CTest command on BUILD_DIR, and then has check_skips.py judge what did not run. That
# also looks for what CMake left out, in KEEL_CHECKED_BUILD if BUILD_DIR is only a partial build.
set -euo pipefail
build=$1
shift
results=$(mktemp --suffix=.xml)
trap 'rm -f "$results"' EXIT
status=0
# CTest keeps only the first KiB of a test's output by default, and the reason may come last.
"$@" --test-dir "$build" --output-on-failure --no-tests=error --output-junit "$results" \
    --test-output-size-passed 1000000 || status=$?
if [[ -s $results || $status == 0 ]]; then
    python3 -B "$(dirname "$0")/check_skips.py" "${KEEL_CHECKED_BUILD:-$build}" "$results" || status=1
fi
exit $status
