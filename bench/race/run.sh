#!/usr/bin/env bash
# Races Muster against kube-scheduler and against the ceiling, a client that only binds. A control plane is
# filled once for each workload, and starts afresh from that state for each heat.
#
#   run.sh [OPTION...]
#
#   --workloads LIST     "all" (the default), or some of `build/bin/muster-race workloads`
#   --sizes LIST         NODESxPODS; by default each workload's own, at which alone its targets hold
#   --contestants LIST   default ceiling,muster,kube-scheduler
#   --runs N             heats of each, of which the medians count; default 3
#   --results FILE       also keep every heat's figures there, one to a line
#   --chart FILE         draw the rates there, as SVG
#
# Lists are separated by commas. A missed target is reported, but only a heat that fails ends with an error.
# The workload `crowded` needs 16 GiB of memory.
set -euo pipefail

root=$(realpath "$(dirname "$(realpath "$0")")/../..")
source "$root/scripts/lib/common.sh"
source "$root/scripts/lib/daemon.sh"
control_plane=$root/scripts/control-plane.sh
referee=$root/build/bin/muster-race

workloads=all sizes="" contestants=ceiling,muster,kube-scheduler runs=3 kept_results="" chart=
while (($# > 0)); do
  case $1 in
    -h | --help) usage; exit ;;
    --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}"; continue ;;
    --workloads) workloads=${2:-} ;;
    --sizes) sizes=${2:-} ;;
    --contestants) contestants=${2:-} ;;
    --runs) runs=${2:-} ;;
    --results) kept_results=${2:-} ;;
    --chart) chart=${2:-} ;;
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

declare -A able own_size
all_workloads=
while read -r name size who; do
  able[$name]=" $who " own_size[$name]=$size all_workloads+=,$name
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
cluster=$folder/cluster results=$folder/results.tsv
: >"$results"
finish() {
  local status=$?
  "$control_plane" down "$cluster"
  [[ -z $kept_results ]] || cp "$results" "$kept_results"
  if ((status == 1)); then note "The logs are in $cluster"; else rm -rf "$folder"; fi
}
trap finish EXIT
trap 'exit 130' INT
trap 'exit 143' TERM HUP

# race WORKLOAD SIZE
race() {
  local setting=(--cluster "$cluster" --workload "$1" --nodes "${2%x*}" --pods "${2#*x}") run contestant
  note "Filling a cluster for $1, $2"
  "$control_plane" up "$cluster"
  "$referee" fill "${setting[@]}"
  "$control_plane" mark "$cluster"
  # Contestants take turns, so that a machine that slows down treats them alike.
  for ((run = 1; run <= runs; run++)); do
    for contestant in "${contestant_list[@]}"; do
      [[ ${able[$1]} == *" $contestant "* ]] || continue
      note "Run $run of $runs: $contestant"
      "$control_plane" rewind "$cluster"
      "$referee" heat "${setting[@]}" --contestant "$contestant" --program "${programs[$contestant]}" \
        --port "$(free_ports 1)" >>"$results"
    done
  done
  "$control_plane" down "$cluster"
}

for workload in "${workload_list[@]}"; do
  if [[ $workload == crowded && -z $sizes ]] && (($(awk '/^MemTotal/ {print $2}' /proc/meminfo) < 15 * 1024 * 1024)); then
    note "Leaving out crowded, for want of memory; try --workloads crowded --sizes 1000x2000"
    continue
  fi
  IFS=, read -ra size_list <<<"${sizes:-${own_size[$workload]}}"
  for size in "${size_list[@]}"; do race "$workload" "$size"; done
done

etcd_version=$("$assets/etcd" --version | sed -n 's/^etcd Version: //p')
echo "$("$assets/kube-apiserver" --version), etcd $etcd_version, $(nproc) cores shared by the control plane and the contestant"
"$referee" report "$results" ${chart:+--chart "$chart"}
