#!/usr/bin/env bash
# Runs a throwaway Kubernetes control plane, a real etcd and kube-apiserver, on loopback.
#
#   control-plane.sh up DIR [FLAG...]     start one and wait until it is ready; FLAGs go to kube-apiserver
#   control-plane.sh down DIR             stop it and discard its objects; DIR and its logs stay
#   control-plane.sh stop-apiserver DIR   stop the API server alone
#   control-plane.sh start-apiserver DIR  start it again, with the same address and objects
#   control-plane.sh crash DIR PROGRAM    kill -9 etcd or kube-apiserver, and start it again
#   control-plane.sh mark DIR             stop it, and keep a copy of its objects until it is down
#   control-plane.sh rewind DIR           start it afresh from that copy
#   control-plane.sh assets               print the folder of its programs, installing them if need be
#
# DIR gets an administrator's kubeconfig, and the same facts one to a file: server, token, ca.crt.
# The API server also accepts client certificates signed with DIR/ca.key.
#
# The programs come from KUBEBUILDER_ASSETS, else from ~/.cache/muster, which is filled by micromamba,
# mamba or conda, else from the official releases. MUSTER_KUBERNETES_URL and MUSTER_ETCD_URL name mirrors
# of those. The release downloads have been tested only against a stand-in for their servers.
set -euo pipefail

scripts=$(dirname "$(realpath "$0")")
source "$scripts/lib/common.sh"
source "$scripts/lib/daemon.sh"
source "$scripts/lib/assets.sh"

make_credentials() {
  local log=$dir/openssl.log
  local new_key=(-config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365)
  {
    openssl req -x509 "${new_key[@]}" -subj /CN=muster-test-ca -keyout "$dir/ca.key" -out "$dir/ca.crt" \
      -addext basicConstraints=critical,CA:TRUE -addext keyUsage=critical,keyCertSign &&
      openssl req -x509 "${new_key[@]}" -subj /CN=kube-apiserver -CA "$dir/ca.crt" -CAkey "$dir/ca.key" \
        -keyout "$dir/server.key" -out "$dir/server.crt" \
        -addext subjectAltName=IP:127.0.0.1,DNS:localhost -addext extendedKeyUsage=serverAuth &&
      openssl ecparam -name prime256v1 -genkey -noout -out "$dir/service-account.key" &&
      openssl rand -hex -out "$dir/token" 24
  } 2>"$log" || die "openssl failed: $(<"$log")"
  echo "$(<"$dir/token"),admin,admin,system:masters" >"$dir/tokens.csv"
}

write_kubeconfig() {
  cat >"$dir/kubeconfig" <<YAML
apiVersion: v1
kind: Config
current-context: muster-local
contexts:
  - name: muster-local
    context: {cluster: muster-local, user: admin}
clusters:
  - name: muster-local
    cluster:
      server: $(<"$dir/server")
      certificate-authority-data: $(base64 --wrap=0 "$dir/ca.crt")
users:
  - name: admin
    user:
      token: "$(<"$dir/token")"
YAML
}

# write_apiserver_command ASSETS PORT ETCD_PORT FLAG...: one argument to a line, for every later start.
write_apiserver_command() {
  local command=(
    "$1/kube-apiserver" "--secure-port=$2" "--etcd-servers=http://127.0.0.1:$3"
    --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
    "--cert-dir=$dir" "--tls-cert-file=$dir/server.crt" "--tls-private-key-file=$dir/server.key"
    "--client-ca-file=$dir/ca.crt" "--token-auth-file=$dir/tokens.csv" --authorization-mode=RBAC
    "--service-account-key-file=$dir/service-account.key"
    "--service-account-signing-key-file=$dir/service-account.key"
    --service-account-issuer=https://localhost --service-cluster-ip-range=10.0.0.0/24
    # No controller runs that would make service accounts or lift the not-ready taint.
    "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition"
  )
  if [[ $("$1/kube-apiserver" --version) =~ v1\.([0-9]+) ]] && ((BASH_REMATCH[1] >= 37)); then
    command+=(--feature-gates=GenericWorkload=true --runtime-config=scheduling.k8s.io/v1beta1=true)
  fi
  printf '%s\n' "${command[@]}" "${@:4}" >"$dir/kube-apiserver.command"
}

probe() { curl --disable --fail --silent --noproxy '*' --max-time 5 "$@"; }

apiserver_ready() {
  local path
  for path in readyz api/v1/namespaces/default api/v1/namespaces/kube-system; do
    probe --cacert "$dir/ca.crt" --header @- "$(<"$dir/server")/$path" \
      <<<"Authorization: Bearer $(<"$dir/token")" || return 1
  done
}

# write_etcd_command ASSETS CLIENT_PORT PEER_PORT
write_etcd_command() {
  local client=http://127.0.0.1:$2 peer=http://127.0.0.1:$3 parent=$dir
  # Memory is faster than a disk, but a container's default 64 MiB cannot hold etcd's log.
  if [[ -w /dev/shm ]] && (($(df --output=avail -k /dev/shm | tail -n 1) > 1024 * 1024)); then parent=/dev/shm; fi
  mktemp -d "$parent/muster-etcd.XXXXXX" >"$dir/etcd.data-folder"
  local environment=()
  [[ $(uname -m) != aarch64 ]] || environment=(ETCD_UNSUPPORTED_ARCH=arm64) # etcd 3.4 asks for it.
  printf '%s\n' env "${environment[@]}" "$1/etcd" --data-dir "$(<"$dir/etcd.data-folder")" \
    --listen-client-urls "$client" --advertise-client-urls "$client" \
    --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" --initial-cluster "default=$peer" \
    >"$dir/etcd.command"
  echo "$client" >"$dir/etcd.url"
}

start_etcd() {
  local command
  mapfile -t command <"$dir/etcd.command"
  daemon_start "$dir" etcd "${command[@]}"
  daemon_await "$dir" etcd 60 probe "$(<"$dir/etcd.url")/health"
}

start_apiserver() {
  daemon_running "$dir" etcd || die "no control plane is up in $dir"
  if ! daemon_running "$dir" kube-apiserver; then
    local command
    mapfile -t command <"$dir/kube-apiserver.command"
    daemon_start "$dir" kube-apiserver "${command[@]}"
  fi
  daemon_await "$dir" kube-apiserver 120 apiserver_ready
}

crash() {
  [[ $1 == etcd || $1 == kube-apiserver ]] || die "crash needs a program: etcd or kube-apiserver"
  daemon_running "$dir" "$1" || die "$1 is not running in $dir"
  daemon_stop "$dir" "$1" 0
  if [[ $1 == etcd ]]; then start_etcd; fi
  start_apiserver
}

halt() {
  # etcd's log needs no flushing, and a graceful API server waits for its watchers.
  daemon_stop "$dir" kube-apiserver 0
  daemon_stop "$dir" etcd 0
}

data_folder() {
  [[ -f $dir/etcd.data-folder && $(<"$dir/etcd.data-folder") == */muster-etcd.?????? ]] && cat "$dir/etcd.data-folder"
}

mark() {
  local data
  data=$(data_folder) || die "no control plane is up in $dir"
  halt
  rm -rf "$data/marked"
  cp -a "$data/member" "$data/marked"
}

rewind() {
  local data
  { data=$(data_folder) && [[ -d $data/marked ]]; } || die "the control plane in $dir has not been marked"
  halt
  rm -rf "$data/member"
  cp -a "$data/marked" "$data/member"
  start_etcd
  start_apiserver
}

down() {
  local data
  halt
  if data=$(data_folder); then rm -rf "$data"; fi
  rm -f "$dir/etcd.data-folder"
}

up() {
  local assets ports
  if daemon_running "$dir" etcd; then die "a control plane is already up in $dir"; fi
  "$scripts/install-deps.sh" control-plane
  assets=$(assets_folder)
  umask 077
  mkdir -p "$dir"
  down
  rm -f "$dir/etcd.log" "$dir/kube-apiserver.log"

  trap down EXIT
  trap 'exit 130' INT
  trap 'exit 143' TERM HUP
  mapfile -t ports < <(free_ports 3)
  echo "https://127.0.0.1:${ports[0]}" >"$dir/server"
  make_credentials
  write_kubeconfig
  write_apiserver_command "$assets" "${ports[0]}" "${ports[1]}" "$@"
  write_etcd_command "$assets" "${ports[1]}" "${ports[2]}"
  start_etcd
  start_apiserver
  trap - EXIT
}

case ${1:-} in
  assets)
    "$scripts/install-deps.sh" control-plane
    assets_folder
    exit
    ;;
  -h | --help) usage; exit ;;
  up | down | stop-apiserver | start-apiserver | crash | mark | rewind) [[ -n ${2:-} ]] || die "$1 needs a folder" ;;
  *) usage >&2; exit 2 ;;
esac
dir=$(realpath --canonicalize-missing "$2")
case $1 in
  up) up "${@:3}" ;;
  down) down ;;
  mark) mark ;;
  rewind) rewind ;;
  stop-apiserver) daemon_stop "$dir" kube-apiserver 2 ;;
  start-apiserver) start_apiserver ;;
  crash) crash "${3:-}" ;;
esac
