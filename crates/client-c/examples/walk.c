/* Joins a server, runs forward for two seconds, and prints who is in view.
 * Usage: walk HOST PORT. docs/bindings.md says how to build it. */
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "headwater.h"

enum { MAX_POSES = 2048 };
static char text[256];

static int32_t check(int32_t result) {
    if (result >= 0) return result;
    hw_last_error(text, sizeof text);
    fprintf(stderr, "%s\n", text);
    exit(1);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static int open_socket(const char *host, const char *port) {
    struct addrinfo wanted = {.ai_socktype = SOCK_DGRAM}, *server;
    if (getaddrinfo(host, port, &wanted, &server) != 0) return -1;
    int udp = socket(server->ai_family, SOCK_DGRAM, 0);
    if (connect(udp, server->ai_addr, server->ai_addrlen) != 0) udp = -1;
    freeaddrinfo(server);
    return udp;
}

/* Sends what is due, and then takes datagrams until `deadline`. */
static void serve(HwClient client, int udp, double deadline) {
    uint8_t datagram[2048];
    ssize_t length;
    while ((length = check(hw_client_transmit(client, now(), datagram, sizeof datagram))) > 0)
        send(udp, datagram, length, 0);
    for (double left; (left = deadline - now()) > 0;) {
        poll(&(struct pollfd){.fd = udp, .events = POLLIN}, 1, left * 1000 + 1);
        if ((length = recv(udp, datagram, sizeof datagram, MSG_DONTWAIT)) > 0)
            check(hw_client_receive(client, now(), datagram, length));
    }
}

static void print_players(HwClient client) {
    static HwPose poses[MAX_POSES];
    int32_t count = check(hw_client_poses(client, now(), poses, MAX_POSES));
    for (HwPose *pose = poses; pose < poses + (count < MAX_POSES ? count : MAX_POSES); pose++) {
        if (pose->kind != HW_KIND_VIEWER && pose->kind != HW_KIND_PLAYER) continue;
        if (hw_client_player_name(client, pose->user_id, text, sizeof text) < 0) continue;
        printf("%s is at %.0f %.0f %.0f\n", text, pose->origin[0], pose->origin[1], pose->origin[2]);
    }
}

int main(int argc, char **argv) {
    int udp = argc == 3 ? open_socket(argv[1], argv[2]) : -1;
    if (udp < 0) return fprintf(stderr, "Usage: walk HOST PORT\n"), 2;
    HwClient client = check(hw_client_new());
    check(hw_client_set(client, "name", "walker"));
    check(hw_client_connect(client));

    HwCommand command = {.movement = {320, 0, 0}};
    double next_tick = now(), angles[3];
    for (double played = 0; played < 2;) {
        for (int32_t event; (event = check(hw_client_poll_event(client))) != HW_EVENT_NONE;) {
            if (event == HW_EVENT_SET_ANGLES) {
                check(hw_client_event_numbers(client, "angles", angles, 3));
                command.angles[1] = angles[1];
            } else if (event == HW_EVENT_DISCONNECTED) {
                check(hw_client_event_text(client, "reason", text, sizeof text));
                return fprintf(stderr, "%s\n", text), 1;
            }
        }
        HwStatus status;
        check(hw_client_status(client, &status));
        if (status.state == HW_STATE_PLAYING) {
            check(hw_client_input(client, now(), &command));
            played += status.tick_interval;
        }
        next_tick += status.state == HW_STATE_PLAYING ? status.tick_interval : 0.015;
        serve(client, udp, next_tick);
    }
    print_players(client);
    check(hw_client_disconnect(client));
    serve(client, udp, 0);
    return check(hw_client_free(client));
}
