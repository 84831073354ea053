/* ENet at its cheapest: one unreliable channel, no copy of the payload, no checksum, compression
 * or throttle, large socket buffers, one wake-up a tick and as few walks over the peers as can be. */
#include <enet/enet.h>
#include <string.h>

#include "peer.h"

/* The peer's id, and the command that carries an unreliable packet. */
enum { HEADER_BYTES = 2 + sizeof(ENetProtocolSendUnreliable) };

/* enet_host_service reads no more datagrams than this. */
enum { SERVICE_DATAGRAMS = 256 };

static struct load load;
static ENetHost *host;
static struct tally received;
static char payload[MAX_DATAGRAM_BYTES];

static uint16_t open_host(struct load wanted, uint32_t ip) {
    load = wanted;
    ENetAddress address = {ip, 0};
    require(!enet_initialize(), "enet_initialize");
    host = enet_host_create(&address, load.clients, 1, 0, 0);
    require(host != NULL, "enet_host_create");
    tune_socket(host->socket);
    return host->address.port;
}

static uint16_t enet_listen(struct load wanted) {
    return open_host(wanted, wanted.server_ip);
}

/* Each enet_host_service walks all peers twice, so events are taken without it. */
static void receive(void (*handle)(const ENetPacket *)) {
    do {
        host->totalReceivedPackets = 0;
        enet_host_service(host, NULL, 0);
        for (ENetEvent event; enet_host_check_events(host, &event) > 0;) {
            if (event.type == ENET_EVENT_TYPE_CONNECT) {
                /* The throttle would drop unreliable packets whenever a round trip is slow. */
                enet_peer_throttle_configure(event.peer, ENET_PEER_PACKET_THROTTLE_INTERVAL,
                                             ENET_PEER_PACKET_THROTTLE_SCALE, 0);
                /* Four pings a timeout keep the connection; the default is two a second. */
                enet_peer_ping_interval(event.peer, ENET_PEER_TIMEOUT_MINIMUM / 4);
            } else if (event.type == ENET_EVENT_TYPE_RECEIVE) {
                handle(event.packet);
                enet_packet_destroy(event.packet);
            }
        }
    } while (host->totalReceivedPackets >= SERVICE_DATAGRAMS);
}

static void send_to_peers(uint32_t first, uint32_t end, size_t datagram_bytes) {
    for (ENetPeer *peer = host->peers + first; peer < host->peers + end; peer++) {
        if (peer->state != ENET_PEER_STATE_CONNECTED) continue;
        ENetPacket *packet =
            enet_packet_create(payload, datagram_bytes - HEADER_BYTES, ENET_PACKET_FLAG_NO_ALLOCATE);
        require(packet && !enet_peer_send(peer, 0, packet), "enet_peer_send");
    }
    enet_host_flush(host);
}

static void take_command(const ENetPacket *packet) {
    received.commands += packet->dataLength == load.command_bytes - HEADER_BYTES;
}

static void enet_tick(void) {
    receive(take_command);
    memcpy(payload, &received.commands, sizeof received.commands);
    send_to_peers(0, load.clients, load.snapshot_bytes);
}

static void enet_connect(struct load wanted, uint16_t port) {
    open_host(wanted, ENET_HOST_ANY);
    ENetAddress server = {load.server_ip, port};
    for (uint32_t client = 0; client < load.clients; client++)
        require(enet_host_connect(host, &server, 1, 0) != NULL, "enet_host_connect");
}

static void take_snapshot(const ENetPacket *packet) {
    if (packet->dataLength != load.snapshot_bytes - HEADER_BYTES) return;
    uint64_t commands;
    memcpy(&commands, packet->data, sizeof commands);
    if (commands > received.commands) received.commands = commands;
    received.snapshots++;
}

static void enet_exchange(uint32_t first, uint32_t end, struct tally *tally) {
    receive(take_snapshot);
    *tally = received;
    send_to_peers(first, end, load.command_bytes);
}

const struct peer ENET = {enet_listen, enet_tick, enet_connect, enet_exchange};
