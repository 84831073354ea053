# Puts the server and the generator in two network namespaces, joined by a veth pair. Neither has
# a name, so both go when the script's processes do. To be sourced after harness.sh.
# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # the variables are harness.sh's

PATH=$PATH:/usr/sbin:/sbin
# Addresses from the block that RFC 2544 sets aside for benchmarks.
server_ip=198.18.0.1
gateway_ip=198.18.0.2
client_block=198.19.0.0/16

# enter_own_network WORD...: starts this script again, with these arguments, in the server's namespace.
enter_own_network() {
    [[ -z ${HEADWATER_OWN_NETWORK-} ]] || return 0
    local as_root=()
    ((EUID == 0)) || as_root=(--map-root-user)
    prepare
    clean_up
    HEADWATER_OWN_NETWORK=1 exec unshare "${as_root[@]}" --net "$0" "$@" --bin "$bin"
}

# Makes the device `server` here, and its peer `clients` beside the generator. The clients'
# addresses lie behind that, as behind a gateway. Scripts that this one starts use the same pair.
connect_generator() {
    [[ -n ${HEADWATER_GENERATOR_NETWORK-} ]] || make_pair
    loadgen_runner=(nsenter "--net=$HEADWATER_GENERATOR_NETWORK")
}

make_pair() {
    ip link set lo up
    setpriv --pdeathsig KILL unshare --net sleep infinity &
    local holder=$!
    export HEADWATER_GENERATOR_NETWORK=/proc/$holder/ns/net
    until [[ $(readlink "$HEADWATER_GENERATOR_NETWORK") != "$(readlink /proc/self/ns/net)" ]]; do sleep 0.01; done
    ip link add server type veth peer name clients netns "$holder"
    ip address add "$server_ip/16" dev server
    ip link set server up
    ip route add "$client_block" via "$gateway_ip"
    nsenter "--net=$HEADWATER_GENERATOR_NETWORK" ip -batch - <<END
link set lo up
address add $gateway_ip/16 dev clients
link set clients up
route add local $client_block dev lo
END
}
