# shellcheck shell=bash
# For scripts that keep a core busy while their own steps use only one. One command runs beside them at a time.
# The script's EXIT trap calls `abandon`.

beside_process=''

# Starts a command or a function in the background, and holds its output back.
beside() {
    beside_output=$(mktemp) beside_name=$*
    # This gives it a process group of its own, for `abandon` to end.
    set -m
    ("$@") </dev/null &>"$beside_output" &
    beside_process=$!
    set +m
}

# Within such a function: leaves the cores to the script's own steps, when those want them.
give_way() { renice -n 10 -p "$BASHPID" >/dev/null; }

# Waits for the command, prints its output, and fails if it did.
rejoin() {
    local status=0
    wait "$beside_process" || status=$?
    beside_process=''
    printf '\n== Meanwhile: %s\n' "$beside_name"
    cat "$beside_output" && rm "$beside_output"
    ((status == 0)) || echo "$beside_name failed, with status $status" >&2
    return "$status"
}

abandon() {
    [[ $beside_process ]] || return 0
    kill -- "-$beside_process" 2>/dev/null || true
    rm -f "$beside_output"
}
