#!/usr/bin/env bash
# sanitize.sh PRESET...: builds each preset, and runs the Catch2 programs and the end-to-end tests with it.
set -euo pipefail
cd "$(dirname "$0")/.."
export TSAN_OPTIONS="suppressions='$PWD/scripts/tsan.supp' ${TSAN_OPTIONS:-}"

for preset in "$@"; do
  cmake --log-level=WARNING --preset "$preset"
  cmake --build "build/$preset"
  # These runs are many times slower, so the long loops are cut.
  MUSTER_SEEDS=1-20 MUSTER_ODD_SEEDS=1-300 MUSTER_SOAK_PODS=2000 \
    ctest --test-dir "build/$preset" --parallel "$(nproc)" --output-on-failure --timeout 1800
  # Two that are left out install the build, which then needs the sanitizer's libraries; the race has its own.
  MUSTER_BIN=$PWD/build/$preset/bin/muster /usr/bin/python3 -m pytest tests/e2e \
    --ignore tests/e2e/test_package.py --ignore tests/e2e/test_plugin_example.py --ignore tests/e2e/test_race.py
done
