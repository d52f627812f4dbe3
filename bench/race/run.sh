#!/usr/bin/env bash
# Races Muster against kube-scheduler and against the ceiling, a client that only binds. Each heat gets a
# fresh etcd and kube-apiserver, already filled with the nodes and the backlog when the contestant starts.
#
#   run.sh [OPTION...]
#
#   --workloads LIST     "all" (the default), or some of `build/bin/muster-race workloads`
#   --sizes LIST         NODESxPODS; by default, that of each workload's targets
#   --contestants LIST   default ceiling,muster,kube-scheduler
#   --runs N             heats of each, of which the medians count; default 1
#   --results FILE       also keep every heat's figures there, one to a line
#
# A workload of gangs brings a heat of Muster on as many plain pods with it, and is reported as a share of that:
#
#   run.sh --contestants muster --workloads gangs-of-3,gangs-of-1000,rack-gangs --runs 3
#
# Lists are separated by commas. A missed target is reported, but only a heat that fails ends with an error.
set -euo pipefail

root=$(realpath "$(dirname "$(realpath "$0")")/../..")
source "$root/scripts/lib/common.sh"
control_plane=$root/scripts/control-plane.sh
referee=$root/build/bin/muster-race

workloads=all sizes="" contestants=ceiling,muster,kube-scheduler runs=1 kept_results=
while (($# > 0)); do
  case $1 in
    -h | --help) usage; exit ;;
    --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}"; continue ;;
    --workloads) workloads=${2:-} ;;
    --sizes) sizes=${2:-} ;;
    --contestants) contestants=${2:-} ;;
    --runs) runs=${2:-} ;;
    --results) kept_results=${2:-} ;;
    *) die "unknown option '$1'; see --help" ;;
  esac
  [[ -n ${2:-} ]] || die "$1 needs a value"
  shift 2
done

size_pattern='[1-9][0-9]*x[1-9][0-9]*' contestant_pattern='(ceiling|muster|kube-scheduler)'
[[ $runs =~ ^[1-9][0-9]*$ ]] || die "--runs: expected a positive number, found '$runs'"
[[ $sizes =~ ^($size_pattern(,$size_pattern)*)?$ ]] || die "--sizes: expected a list such as 500x1000, found '$sizes'"
[[ $contestants =~ ^$contestant_pattern(,$contestant_pattern)*$ ]] ||
  die "--contestants: expected a list of ceiling, muster and kube-scheduler, found '$contestants'"
[[ -x $referee ]] || die "$referee is not built; run make bench"

declare -A able own_size baseline
all_workloads=
while read -r name size base who; do
  able[$name]=" $who " own_size[$name]=$size baseline[$name]=$base all_workloads+=,$name
done < <("$referee" workloads)
[[ $workloads != all ]] || workloads=${all_workloads#,}
IFS=, read -ra workload_list <<<"$workloads"
IFS=, read -ra contestant_list <<<"$contestants"
for workload in "${workload_list[@]}"; do
  [[ -n $workload && -n ${able[$workload]:-} ]] || die "--workloads: expected some of ${!able[*]}, found '$workload'"
done

assets=$("$control_plane" assets)
declare -A programs=([ceiling]=$referee [muster]=$root/build/bin/muster [kube-scheduler]=$assets/kube-scheduler)
for contestant in "${contestant_list[@]}"; do
  [[ -x ${programs[$contestant]} ]] || die "${programs[$contestant]} is missing"
done

folder=$(mktemp -d -t muster-race.XXXXXX)
results=$folder/results.tsv
: >"$results"

finish() {
  local status=$?
  "$control_plane" down "$folder/cluster"
  [[ -z $kept_results ]] || cp "$results" "$kept_results"
  if ((status == 1)); then note "The logs are in $folder"; else rm -rf "$folder"; fi
}
trap finish EXIT
trap 'exit 130' INT
trap 'exit 143' TERM HUP

# heat WORKLOAD SIZE CONTESTANT, at most once in a run.
declare -A last_run
heat() {
  [[ ${last_run[$*]:-} != "$run" ]] || return 0
  last_run[$*]=$run
  note "Run $run of $runs: $1, $2, $3"
  "$control_plane" up "$folder/cluster"
  "$referee" heat --kubeconfig "$folder/cluster/kubeconfig" --workload "$1" --nodes "${2%x*}" --pods "${2#*x}" \
    --contestant "$3" --program "${programs[$3]}" --folder "$folder" >>"$results"
  "$control_plane" down "$folder/cluster"
}

# Contestants take turns, so that a machine that slows down treats them alike.
for ((run = 1; run <= runs; run++)); do
  for workload in "${workload_list[@]}"; do
    IFS=, read -ra size_list <<<"${sizes:-${own_size[$workload]}}"
    for size in "${size_list[@]}"; do
      for contestant in "${contestant_list[@]}"; do
        [[ ${able[$workload]} == *" $contestant "* ]] || continue
        [[ $contestant != muster || ${baseline[$workload]} == - ]] || heat "${baseline[$workload]}" "$size" muster
        heat "$workload" "$size" "$contestant"
      done
    done
  done
done

echo "$("$assets/kube-apiserver" --version), $(nproc) cores shared by the control plane and the contestant"
"$referee" report "$results"
