#!/usr/bin/env bash
# Prints the path of a program that some tests need, and fails if there is no way to get it.
#
#   test-tool.sh helm       from PATH, else from conda-forge
#   test-tool.sh grpcurl    the same
#   test-tool.sh promtool   from PATH, else out of the system's package, which is unpacked and not installed,
#                           because installing it would start a Prometheus server
#
# What is fetched is kept in ~/.cache/muster/tools. With MUSTER_SKIP_INSTALL=1 nothing is fetched.
set -euo pipefail

source "$(dirname "$(realpath "$0")")/lib/common.sh"

# Each works in the current folder, and leaves the program at bin/NAME.
fetch_helm() { from_conda_forge kubernetes-helm; }
fetch_grpcurl() { from_conda_forge grpcurl; }

from_conda_forge() {
  local tool
  for tool in micromamba mamba conda; do
    have "$tool" || continue
    "$tool" create --yes --quiet --prefix "$PWD/env" --override-channels --channel conda-forge "$1" &&
      mv env/bin . && return 0
  done
  return 1
}

fetch_promtool() {
  have apt-get || return 1
  # Debian 12 has it in the server's package, later releases in one of its own.
  { apt-get -qq download promtool 2>/dev/null || apt-get -qq download prometheus; } &&
    dpkg-deb --extract ./*.deb files && mv files/usr/bin .
}

case ${1:-} in
  grpcurl | helm | promtool) name=$1 ;;
  -h | --help) usage; exit ;;
  *) usage >&2; exit 2 ;;
esac
command -v "$name" && exit

tools=$(cache_root)/tools
if [[ ! -x $tools/$name ]]; then
  [[ ${MUSTER_SKIP_INSTALL:-} != 1 ]] || die "$name is not on PATH"
  mkdir -p "$tools"
  partial=$(mktemp -d "$tools/partial.XXXXXX")
  trap 'rm -rf "$partial"' EXIT
  (cd "$partial" && "fetch_$name" >&2) || die "cannot fetch $name; put it on PATH"
  mv "$partial/bin/$name" "$tools/$name"
fi
echo "$tools/$name"
