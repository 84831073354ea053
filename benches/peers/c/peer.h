/* What a peer written in C gives the harness. src/native.rs declares the same. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_DATAGRAM_BYTES = 1400 };

/* The sizes are those of whole datagrams: a peer's own header comes out of them. */
struct load {
    uint32_t clients, command_bytes, snapshot_bytes;
    /* In network order. */
    uint32_t server_ip;
};

/* Every snapshot starts with the number of commands that the server has received. */
struct tally {
    uint64_t commands, snapshots;
};

/* A process is one server or one generator, and the state of either is static. */
struct peer {
    /* Returns the port. */
    uint16_t (*listen)(struct load);
    /* Takes every waiting command, then sends each client a snapshot. */
    void (*tick)(void);
    void (*connect)(struct load, uint16_t port);
    /* Takes waiting snapshots, then sends a command for each client of first..end. */
    void (*exchange)(uint32_t first, uint32_t end, struct tally *);
};

static inline void require(int holds, const char *what) {
    if (!holds) {
        perror(what);
        exit(1);
    }
}

/* In floor.c, for every peer's server. */
void tune_socket(int fd);
