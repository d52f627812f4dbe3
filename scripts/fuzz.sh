#!/usr/bin/env bash
# fuzz.sh SECONDS [TARGET...]: runs libFuzzer on each target of tests/fuzz, by default all.
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=$1
shift
targets=("$@")
if ((${#targets[@]} == 0)); then
  for source in tests/fuzz/*_fuzzer.cc; do targets+=("$(basename "$source" _fuzzer.cc)"); done
fi

cmake --log-level=WARNING --preset fuzz
cmake --build build/fuzz --target fuzzer
for target in "${targets[@]}"; do
  corpus=build/fuzz/corpus/$target
  mkdir -p "$corpus"
  options=("-max_total_time=$seconds" -timeout=20 -verbosity=0 -print_final_stats=1 "-artifact_prefix=$corpus-")
  seeds=tests/fuzz/$target.seeds
  if [[ $target == cel ]]; then
    seeds=tests/cel/cases.txt
    options+=(-dict=tests/fuzz/cel.dict)
  fi
  split --lines=1 "$seeds" "$corpus/seed-"
  [[ $target != profile ]] || grep -rl KubeSchedulerConfiguration examples | xargs cp --parents -t "$corpus"
  echo "Fuzzing $target for $seconds s"
  MUSTER_FUZZ_TARGET=$target build/fuzz/bin/fuzzer "${options[@]}" "$corpus"
done
