# shellcheck shell=bash
# Small helpers for every script. Messages go to standard error, so that output can be captured.

note() { printf '%s\n' "$*" >&2; }

die() {
  note "${0##*/}: $*"
  exit 1
}

have() { command -v "$1" >/dev/null; }

# Prints the calling script's opening comment, which is its manual.
usage() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"; }

cache_root() { echo "${XDG_CACHE_HOME:-$HOME/.cache}/muster"; }
