# What the scripts that play share: a server and load generators on CPUs of their own, a record
# of the server's metrics, and no process or file left behind. To be sourced.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
work=$(mktemp -d)
bin=
server_cpus=
loadgen_cpus=
server_options=()
loadgen_options=()
# A command that runs the generator, such as one that enters its network namespace.
loadgen_runner=()
# Bash writes $EPOCHREALTIME with the locale's decimal mark.
export LC_ALL=C

common_usage='  --bin DIR            Where headwater and loadgen are (default: build them for release)
  --server-cpus LIST   (default: the first CPU that this shell may use)
  --loadgen-cpus LIST  (default: the last)
  --io BACKEND         auto, uring, mmsg, or over veth, xdp
  --tickrate N         Ticks a second
  --game DIR           The directory of cfg/ and maps/
  --server WORDS       More of the launch line, such as "-shards 2 +sv_viewsize 32"
  --loadgen WORDS      More options for loadgen run'

fail() {
    echo "$0: $*" >&2
    exit 1
}

clean_up() {
    local children
    mapfile -t children < <(jobs -p)
    ((${#children[@]} == 0)) || kill "${children[@]}" 2>/dev/null || true
    wait
    rm -rf "$work"
}
trap clean_up EXIT

# parse_options USAGE OWN WORD...: for each NAME in the list OWN, `--NAME VALUE` sets $NAME.
parse_options() {
    local usage=$1$'\n'$common_usage own=" $2 " words
    shift 2
    while (($#)); do
        [[ $1 != --*=* ]] || set -- "${1%%=*}" "${1#*=}" "${@:2}"
        [[ $1 != -h && $1 != --help ]] || { echo "$usage"; exit 0; }
        read -ra words <<<"${2-}"
        case $#:$1 in
        1:*) printf '%s: %s is no option, or lacks its value\n%s\n' "$0" "$1" "$usage" >&2; exit 2 ;;
        *:--bin) bin=$2 ;;
        *:--server-cpus) server_cpus=$2 ;;
        *:--loadgen-cpus) loadgen_cpus=$2 ;;
        *:--io | *:--tickrate | *:--game) server_options+=("${1#-}" "$2") ;;
        *:--server) server_options+=("${words[@]}") ;;
        *:--loadgen) loadgen_options+=("${words[@]}") ;;
        *)
            [[ $own == *" ${1#--} "* ]] || { printf '%s: no option %s\n%s\n' "$0" "$1" "$usage" >&2; exit 2; }
            printf -v "${1#--}" %s "$2"
            ;;
        esac
        shift 2
    done
}

# count NAME...: each of these variables must be a whole number above zero.
count() {
    local name
    for name; do
        [[ ${!name} =~ ^[1-9][0-9]*$ ]] || fail "--$name takes a whole number, not '${!name}'"
    done
}

# seconds NAME...: turns each of these variables from 90, 90s, 15m or 1h into seconds.
seconds() {
    local name
    local -A unit=([x]=1 [xs]=1 [xm]=60 [xh]=3600)
    for name; do
        [[ ${!name} =~ ^([1-9][0-9]*)([smh]?)$ ]] || fail "--$name takes a time such as 30s or 15m"
        printf -v "$name" %d $((BASH_REMATCH[1] * ${unit[x${BASH_REMATCH[2]}]}))
    done
}

now_ms() {
    echo $((${EPOCHREALTIME/./} / 1000))
}

prepare() {
    command -v jq >/dev/null || fail "jq is missing; install the package of that name"
    if [[ -z $bin ]]; then
        (cd "$root" && cargo build --release --locked)
        bin=$(cd "$root" && cargo metadata --no-deps --format-version 1 | jq -r .target_directory)/release
    fi
    [[ -x $bin/headwater && -x $bin/loadgen ]] || fail "$bin lacks headwater or loadgen"
    local allowed
    allowed=$(awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)
    : "${server_cpus:=${allowed%%[,-]*}}" "${loadgen_cpus:=${allowed##*[,-]}}"
    [[ $server_cpus != "$loadgen_cpus" ]] || echo "$0: server and generator share CPU $server_cpus" >&2
}

# start_server WORD...: sets $server_pid and $banner. It listens on all addresses, as by default,
# since that costs more for each datagram than one address does.
start_server() {
    prepare
    [[ -p $work/console ]] || mkfifo "$work/console"
    exec {console}<>"$work/console"
    : >"$work/server.log"
    env -u NOTIFY_SOCKET -u AGONES_SDK_HTTP_PORT "$bin/headwater" -port 0 -metrics 127.0.0.1:0 \
        -game "$work" -cpus "$server_cpus" "$@" "${server_options[@]}" \
        <"$work/console" >>"$work/server.log" 2>&1 &
    server_pid=$!
    await_output '^Listening on '
    sed '/^Listening on /q' "$work/server.log"
    banner=$(grep -m1 '^Listening on ' "$work/server.log")
    [[ $banner =~ ^Listening\ on\ ([^ ]+).*http://([0-9.]+):([0-9]+) ]]
    server_address=${BASH_REMATCH[1]/0.0.0.0/127.0.0.1}
    metrics_device=/dev/tcp/${BASH_REMATCH[2]}/${BASH_REMATCH[3]}
}

await_output() {
    local deadline=$((SECONDS + 60))
    until grep -q "$1" "$work/server.log"; do
        if ! running "$server_pid" || ((SECONDS > deadline)); then
            fail "the server did not print '$1':"$'\n'"$(tail "$work/server.log")"
        fi
        sleep 0.02
    done
}

running() {
    kill -0 "$1" 2>/dev/null
}

tell_server() {
    echo "$1" >&"$console"
}

stop_server() {
    tell_server quit
    wait "$server_pid" || fail "the server ended with status $?:"$'\n'"$(tail "$work/server.log")"
}

# start_loadgen NAME WORD...: sets $loadgen_pid. Its results go to $work/NAME.{json,log}.
start_loadgen() {
    "${loadgen_runner[@]}" "$bin/loadgen" run "$server_address" --cpus "$loadgen_cpus" --json "$work/$1.json" \
        "${@:2}" "${loadgen_options[@]}" >"$work/$1.log" 2>"$work/$1.progress" &
    # shellcheck disable=SC2034 # for the script that sources this
    loadgen_pid=$!
}

# finish_loadgen NAME PID: waits for it, and fails unless it measured something.
finish_loadgen() {
    local status=0
    wait "$2" || status=$?
    [[ $status == [034] && -s $work/$1.json ]] ||
        fail "loadgen could not run:"$'\n'"$(tail -q "$work/$1.log" "$work/$1.progress")"
}

# Adds the time, the server's open descriptors and its metrics to the record that `analyse` reads.
sample() {
    local descriptors=("/proc/$server_pid/fd/"*) http
    running "$server_pid" || fail "the server has ended:"$'\n'"$(tail "$work/server.log")"
    exec {http}<>"$metrics_device"
    printf 'GET /metrics HTTP/1.0\r\n\r\n' >&"$http"
    {
        printf '@%d\nheadwater_descriptors %d\n' $((${EPOCHREALTIME/./} / 1000)) ${#descriptors[@]}
        grep -a '^headwater_' <&"$http" | grep -v '_bucket{'
    } >>"$work/samples"
    exec {http}<&-
}

# analyse JQ-ARGUMENT...: runs jq on the record, with the definitions of samples.jq at hand.
analyse() {
    jq --raw-input --slurp -L "$root/scripts/lib" "$@" "$work/samples"
}

# judge: reads checks as JSON, prints them, and fails if one did.
judge() {
    local checks
    checks=$(cat)
    jq -r '.[] | "\(if .ok then "ok  " else "FAIL" end)  \(.text)"' <<<"$checks"
    [[ $(jq 'length > 0 and all(.ok)' <<<"$checks") == true ]]
}
