#!/usr/bin/env bash
# Shows Muster scheduling gangs on a real, throwaway control plane. `make demo` builds it first.
#
#   demo.sh             tell the story, then clean up
#   demo.sh --keep      leave the cluster and Muster running afterwards
#   demo.sh --stop DIR  stop a cluster that was kept
#
# Your own kubeconfig and clusters are never used. MUSTER_BIN names another build of muster.
set -euo pipefail

scripts=$(dirname "$(realpath "$0")")
source "$scripts/lib/common.sh"
source "$scripts/lib/daemon.sh"

readonly PATIENCE_SECONDS=${MUSTER_DEMO_PATIENCE:-30}
readonly SCHEDULED='.status.conditions[?(@.type=="PodScheduled")]'

kubectl() { KUBERC=off "$assets/kubectl" --kubeconfig "$dir/kubeconfig" --cache-dir "$dir/kubectl-cache" "$@"; }

heading() { printf '\n%s\n\n' "$*"; }

# Shows a kubectl command, and runs it.
act() {
  local word shown=
  for word; do
    if [[ $word == *[\{\ ]* ]]; then shown+=" '$word'"; else shown+=" $word"; fi
  done
  echo "   \$ kubectl$shown"
  kubectl "$@" >/dev/null
}

# Prints "NODE REASON: MESSAGE" for each pod that the arguments select.
states() {
  kubectl get pods "$@" \
    -o "jsonpath={range .items[*]}{.spec.nodeName} {$SCHEDULED.reason}: {$SCHEDULED.message}{'\n'}{end}"
}

# expect COUNT PATTERN SELECTOR: waits until that many of the selected pods' states match, and shows the pods.
expect() {
  local count=$1 pattern=$2 selector=$3 deadline=$((SECONDS + PATIENCE_SECONDS))
  until (($(states "$selector" | grep -cE "$pattern") == count)); do
    if ((SECONDS >= deadline)) || ! daemon_running "$dir" muster; then
      note "Wanted $count pods in a state like '$pattern', but found:"
      states "$selector" >&2
      note "The end of Muster's log:"
      tail -n 30 "$dir/muster.log" >&2
      die "the demo FAILED"
    fi
    sleep 0.2
  done
  kubectl get pods "$selector" -o "custom-columns=POD:.metadata.name,NODE:.spec.nodeName,WAITING:$SCHEDULED.reason" |
    sed 's/<none>/-     /g; s/ *$//; s/^/   /'
}

expect_bound() { expect "$1" '^gpu-' "$2"; }

start() {
  echo "Starting etcd, kube-apiserver and Muster on loopback."
  "$scripts/control-plane.sh" up "$dir"
  daemon_start "$dir" muster "$muster" --config examples/scheduler.yaml --kubeconfig "$dir/kubeconfig" --secure-port 0
  echo
  echo "   \$ muster --config examples/scheduler.yaml --kubeconfig $dir/kubeconfig --secure-port 0 &"
}

tell_story() {
  local finetune=--selector=muster.sched/gang=finetune pretrain=--selector=muster.sched/gang=pretrain
  local report=--field-selector=metadata.name=report

  heading "1. Five nodes have 8 GPUs each. A gang of two 8-GPU pods binds whole."
  act apply -f examples/nodes.yaml -f examples/gang.yaml
  expect_bound 2 "$finetune"

  heading "2. A gang of four finds three free nodes. It takes none of them, and says why."
  act apply -f examples/larger-gang.yaml
  expect 4 '^ Unschedulable: .*3 of 4 fit: short of 8 nvidia.com/gpu' "$pretrain"
  echo
  kubectl get pod pretrain-0 -o "jsonpath={$SCHEDULED.message}{'\n'}" | sed 's/\. /.\n/g' | sed 's/^/   /'

  heading "3. A sixth node joins, and all four bind at once."
  act apply -f examples/extra-node.yaml
  expect_bound 4 "$pretrain"

  heading "4. A pod with a scheduling gate waits, although there is room for it."
  act apply -f examples/gated-pod.yaml
  sleep 1 # Time enough for a scheduler that ignores gates to show it.
  expect 1 '^ SchedulingGated' "$report"

  heading "5. Once the gate is removed, it binds."
  act patch pod report --type=merge --patch '{"spec":{"schedulingGates":null}}'
  expect_bound 1 "$report"

  heading "6. Racks of three and two nodes join. A gang of two that needs one rack takes the tighter."
  act apply -f examples/racks.yaml
  sleep 1 # Nodes and pods come on separate watches, and the gang should find both racks.
  act apply -f examples/rack-gang.yaml
  expect 2 '^gpu-rack2-' --selector=muster.sched/gang=ring
}

stop() {
  trap '' INT TERM HUP PIPE # A second Ctrl-C must not cut the clean-up short.
  daemon_stop "$dir" muster 5
  "$scripts/control-plane.sh" down "$dir"
  rm -rf "$dir"
}

keep=false
case ${1:-} in
  "") ;;
  --keep) keep=true ;;
  --stop)
    dir=${2:-}
    [[ -n $dir && -f $dir/kept-demo ]] || die "'$dir' is not the folder of a kept demo"
    stop
    exit
    ;;
  -h | --help) usage; exit ;;
  *) usage >&2; exit 2 ;;
esac

muster=$(realpath --canonicalize-missing "${MUSTER_BIN:-$scripts/../build/bin/muster}")
[[ -x $muster ]] || die "$muster does not exist; run make build"
assets=$("$scripts/control-plane.sh" assets)
dir=$(realpath "$(mktemp -d -t muster-demo.XXXXXX)")
trap stop EXIT
trap 'exit 130' INT
trap 'exit 143' TERM HUP PIPE
cd "$scripts/.."

start
tell_story

if $keep; then
  touch "$dir/kept-demo"
  trap - EXIT
  heading "The cluster and Muster are still running. Muster's log is $dir/muster.log."
  printf '   Use it:   export KUBECONFIG=%q PATH="%s":%q\n' "$dir/kubeconfig" "\$PATH" "$assets"
  printf '   Stop it:  %q --stop %q\n' "$scripts/demo.sh" "$dir"
else
  printf '\n%s\n' "Done; stopping the cluster. To keep one to explore, run: make demo KEEP=1"
fi
