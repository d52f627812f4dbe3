# shellcheck shell=bash
# Finds or installs the control plane's programs.

readonly KUBERNETES_VERSION=1.34.3
readonly ETCD_RELEASE=3.6.5
readonly REQUIRED_PROGRAMS=(etcd kube-apiserver kubectl)

# Prints the first required program that folder $1 lacks; fails if it has them all.
first_missing_program() {
  local program
  for program in "${REQUIRED_PROGRAMS[@]}"; do
    [[ -f $1/$program && -x $1/$program ]] || { echo "$program"; return 0; }
  done
  return 1
}

# install_from_conda TOOL PREFIX
install_from_conda() {
  note "Installing Kubernetes $KUBERNETES_VERSION and etcd from conda-forge with $1"
  "$1" create --yes --quiet --prefix "$2" --override-channels --channel conda-forge \
    "kubernetes-server=$KUBERNETES_VERSION" "kubernetes-client=$KUBERNETES_VERSION" etcd >&2
}

download() {
  curl --fail --silent --show-error --location --retry 2 --connect-timeout 20 "$@" || {
    note "cannot download ${*: -1}"
    return 1
  }
}

# download_checked URL SHA256 FILE
download_checked() {
  local actual
  download --output "$3" "$1" || return 1
  actual=$(sha256sum <"$3") || return 1
  [[ ${actual%% *} == "$2" ]] || {
    note "$1 has checksum ${actual%% *}, but the published one is '$2'"
    return 1
  }
}

# install_from_releases PREFIX
install_from_releases() {
  local bin=$1/bin arch program url sums
  case $(uname -sm) in
    "Linux x86_64") arch=amd64 ;;
    "Linux aarch64") arch=arm64 ;;
    *) note "there are no release downloads for $(uname -sm)"; return 1 ;;
  esac
  note "Downloading the Kubernetes $KUBERNETES_VERSION and etcd $ETCD_RELEASE releases"
  mkdir -p "$bin" || return 1

  for program in kube-apiserver kube-controller-manager kube-scheduler kubectl; do
    url=${MUSTER_KUBERNETES_URL:-https://dl.k8s.io/release}/v$KUBERNETES_VERSION/bin/linux/$arch/$program
    sums=$(download "$url.sha256") || return 1
    download_checked "$url" "${sums%%[[:space:]]*}" "$bin/$program" || return 1
    chmod +x "$bin/$program" || return 1
  done

  local etcd=etcd-v$ETCD_RELEASE-linux-$arch
  url=${MUSTER_ETCD_URL:-https://github.com/etcd-io/etcd/releases/download}/v$ETCD_RELEASE
  sums=$(download "$url/SHA256SUMS") || return 1
  sums=$(grep -F "$etcd.tar.gz" <<<"$sums" || true)
  download_checked "$url/$etcd.tar.gz" "${sums%%[[:space:]]*}" "$1/etcd.tar.gz" &&
    tar --extract --gzip --no-same-owner --file "$1/etcd.tar.gz" --directory "$bin" --strip-components 1 "$etcd/etcd" &&
    rm "$1/etcd.tar.gz"
}

# Tries each source in turn until prefix $1 has the programs.
install_programs() {
  local tool
  for tool in micromamba mamba conda; do
    have "$tool" || continue
    rm -rf "$1"
    if install_from_conda "$tool" "$1" && ! first_missing_program "$1/bin" >/dev/null; then return 0; fi
    note "$tool did not install the control plane"
  done
  rm -rf "$1"
  install_from_releases "$1"
}

# Installs beside cache folder $1 and renames, so that an interrupted run never looks complete.
fill_cache() (
  mkdir -p "${1%/*}" && exec 9>"$1.lock" && flock 9 || exit 1
  first_missing_program "$1/bin" >/dev/null || exit 0 # Another run filled it while we waited.
  partial=$1.partial
  trap 'rm -rf "$partial"' EXIT
  install_programs "$partial" && rm -rf "$1" && mv "$partial" "$1"
)

# Prints the folder that holds etcd, kube-apiserver and kubectl.
assets_folder() {
  local missing cache
  if [[ -n ${KUBEBUILDER_ASSETS:-} ]]; then
    if missing=$(first_missing_program "$KUBEBUILDER_ASSETS"); then
      die "KUBEBUILDER_ASSETS is $KUBEBUILDER_ASSETS, which has no program $missing"
    fi
    realpath "$KUBEBUILDER_ASSETS"
    return
  fi
  cache=$(cache_root)/control-plane-$KUBERNETES_VERSION
  if first_missing_program "$cache/bin" >/dev/null; then
    fill_cache "$cache" ||
      die "cannot install the control plane; set KUBEBUILDER_ASSETS to a folder with ${REQUIRED_PROGRAMS[*]}"
  fi
  echo "$cache/bin"
}
