/* No protocol at all: recvmmsg and sendmmsg, with one wake-up a tick. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <string.h>
#include <sys/socket.h>

#include "peer.h"

enum { BATCH = 64 };

static struct load load;
static int sock;
/* The server's clients, each named by the first word of its commands. */
static struct sockaddr_in *addresses;
static uint64_t commands;

static struct mmsghdr batch[BATCH];
static struct iovec vectors[BATCH];
static struct sockaddr_in names[BATCH];
static char buffers[BATCH][MAX_DATAGRAM_BYTES];

/* Buffers for a whole tick, and no fragmenting, which spares each send the choice of an IP id. */
void tune_socket(int fd) {
    int bytes = 4 << 20, discovery = IP_PMTUDISC_PROBE;
    require(!setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &bytes, sizeof bytes), "SO_RCVBUF");
    require(!setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &bytes, sizeof bytes), "SO_SNDBUF");
    require(!setsockopt(fd, IPPROTO_IP, IP_MTU_DISCOVER, &discovery, sizeof discovery), "IP_MTU_DISCOVER");
}

static uint16_t open_socket(struct load wanted, uint32_t ip) {
    load = wanted;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {ip}};
    socklen_t length = sizeof address;
    sock = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    require(sock >= 0 && !bind(sock, (struct sockaddr *)&address, length), "bind");
    require(!getsockname(sock, (struct sockaddr *)&address, &length), "getsockname");
    tune_socket(sock);
    return ntohs(address.sin_port);
}

static void prepare(int slot, struct sockaddr_in *name, size_t bytes) {
    vectors[slot] = (struct iovec){buffers[slot], bytes};
    batch[slot].msg_hdr = (struct msghdr){
        .msg_name = name, .msg_namelen = sizeof *name, .msg_iov = &vectors[slot], .msg_iovlen = 1};
}

static int receive(void) {
    for (int slot = 0; slot < BATCH; slot++) prepare(slot, &names[slot], MAX_DATAGRAM_BYTES);
    return recvmmsg(sock, batch, BATCH, 0, NULL);
}

static uint16_t floor_listen(struct load wanted) {
    addresses = calloc(wanted.clients, sizeof *addresses);
    require(addresses != NULL, "calloc");
    return open_socket(wanted, wanted.server_ip);
}

static void floor_tick(void) {
    int count;
    do {
        count = receive();
        for (int slot = 0; slot < count; slot++) {
            uint32_t client;
            memcpy(&client, buffers[slot], sizeof client);
            if (batch[slot].msg_len != load.command_bytes || client >= load.clients) continue;
            addresses[client] = names[slot];
            commands++;
        }
    } while (count == BATCH);

    for (uint32_t client = 0; client < load.clients;) {
        for (count = 0; count < BATCH && client < load.clients; client++) {
            if (!addresses[client].sin_port) continue;
            memcpy(buffers[count], &commands, sizeof commands);
            prepare(count++, &addresses[client], load.snapshot_bytes);
        }
        sendmmsg(sock, batch, count, 0);
    }
}

static struct sockaddr_in server;

static void floor_connect(struct load wanted, uint16_t port) {
    open_socket(wanted, INADDR_ANY);
    server = (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {load.server_ip}};
}

static void floor_exchange(uint32_t first, uint32_t end, struct tally *tally) {
    int count;
    do {
        count = receive();
        for (int slot = 0; slot < count; slot++) {
            if (batch[slot].msg_len != load.snapshot_bytes) continue;
            memcpy(&tally->commands, buffers[slot], sizeof tally->commands);
            tally->snapshots++;
        }
    } while (count == BATCH);

    for (uint32_t client = first; client < end;) {
        for (count = 0; count < BATCH && client < end; client++) {
            memcpy(buffers[count], &client, sizeof client);
            prepare(count++, &server, load.command_bytes);
        }
        sendmmsg(sock, batch, count, 0);
    }
}

const struct peer FLOOR = {floor_listen, floor_tick, floor_connect, floor_exchange};
