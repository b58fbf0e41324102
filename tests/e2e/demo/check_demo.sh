#!/usr/bin/env bash
# check_demo.sh BUILD_DIR: runs the demo, and checks that it shows what it promises.
set -euo pipefail
examples=$(dirname "$0")/../../../examples
planted_line=$(grep -n strlen "$examples/stars.c" | cut -d: -f1)

output=$("$examples/demo.sh" "$1" 2>&1)
echo "$output"
grep -E "where: .*log_positions \(stars\.c:$planted_line\)" <<<"$output"
grep -E 'function +log_positions +faster' <<<"$output"
