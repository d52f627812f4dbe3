# shellcheck shell=bash
# Background programs. The one called NAME in DIR has DIR/NAME.log and DIR/NAME.pid.

# Prints what tells process $1 from any other that gets its number: the boot and its start time.
# Fails if the process has ended.
process_identity() {
  local stat fields
  # Under `set -e`, bash 5.2 ends the script when $(<file) fails, whatever follows it.
  read -r stat 2>/dev/null <"/proc/$1/stat" || return 1
  read -ra fields <<<"${stat##*) }"
  [[ ${fields[0]} != Z ]] || return 1
  echo "$(</proc/sys/kernel/random/boot_id)/${fields[19]}"
}

# daemon_start DIR NAME COMMAND...
daemon_start() {
  local dir=$1 name=$2
  shift 2
  (
    # It outlives its caller, so it must not keep the caller's pipes and locks open.
    for path in "/proc/$BASHPID/fd"/*; do
      fd=${path##*/}
      ((fd <= 2)) || exec {fd}>&-
    done
    exec setsid "$@"
  ) </dev/null >>"$dir/$name.log" 2>&1 &
  local pid=$!
  disown
  echo "$pid" >"$dir/$name.pid"
  process_identity "$pid" >"$dir/$name.identity" || true
}

# daemon_running DIR NAME
daemon_running() {
  local identity
  [[ -s $1/$2.pid && -s $1/$2.identity ]] || return 1
  identity=$(process_identity "$(<"$1/$2.pid")") && [[ $identity == "$(<"$1/$2.identity")" ]]
}

# daemon_stop DIR NAME GRACE_SECONDS: SIGTERM, then SIGKILL. Returns once the program has ended.
daemon_stop() {
  local dir=$1 name=$2 grace=$3 tick
  for ((tick = 0; tick < (grace + 10) * 20; tick++)); do
    if ! daemon_running "$dir" "$name"; then
      rm -f "$dir/$name.pid" "$dir/$name.identity"
      return 0
    fi
    if ((tick == grace * 20)); then
      kill -KILL "$(<"$dir/$name.pid")" 2>/dev/null || true
    elif ((tick == 0)); then
      kill -TERM "$(<"$dir/$name.pid")" 2>/dev/null || true
    fi
    sleep 0.05
  done
  note "$name (pid $(<"$dir/$name.pid")) does not stop"
  return 1
}

# daemon_await DIR NAME SECONDS PROBE...: waits until PROBE succeeds; otherwise shows the log and fails.
daemon_await() {
  local dir=$1 name=$2 seconds=$3 problem
  local deadline=$((SECONDS + seconds))
  shift 3
  while true; do
    daemon_running "$dir" "$name" || { problem="ended before it was ready"; break; }
    if "$@" >/dev/null 2>&1; then return 0; fi
    ((SECONDS < deadline)) || { problem="is not ready after $seconds s"; break; }
    sleep 0.2
  done
  note "$name $problem. The end of $dir/$name.log:"
  tail -n 30 "$dir/$name.log" >&2
  return 1
}

# Prints $1 distinct unused TCP ports. They lie below the range that Linux gives to outgoing
# connections, so a server that restarts finds its port still free.
free_ports() {
  local taken port found=0
  taken=$(cat /proc/net/tcp /proc/net/tcp6 2>/dev/null || true)
  while ((found < $1)); do
    port=$((12000 + RANDOM % 20000))
    [[ $taken != *"$(printf ':%04X ' "$port")"* ]] || continue
    taken+=$(printf ':%04X ' "$port")
    found=$((found + 1))
    echo "$port"
  done
}
