/* Calls every function of the header with null, stale and wrong arguments, while in a game.
 * It prints each result that is not the expected one. Usage: misuse HOST PORT. */
#define main walk
#include "../examples/walk.c"
#undef main
#include <math.h>
#include <string.h>

static int failures;

#define EXPECT(expected, call)                                               \
    do {                                                                     \
        long result = (call);                                                \
        if (result != (long)(expected))                                      \
            failures++, printf("line %d: %s gave %ld\n", __LINE__, #call, result); \
    } while (0)

static uint8_t bytes[2048];
static double numbers[4];
static HwCommand command;
static HwStatus status;
static HwPrediction prediction;
static HwPose poses[2];
static HwTriangle triangle;
static HwRay ray = {{0, 0, 500}, {0, 0, -500}};
static HwTrace trace;

/* The functions that need a connection, with arguments that are right but for `client`. */
static void expect_of_connection(int32_t expected, HwClient client, HwMap map) {
    EXPECT(expected, hw_client_disconnect(client));
    EXPECT(expected, hw_client_receive(client, 1, bytes, 8));
    EXPECT(expected, hw_client_transmit(client, 1, bytes, sizeof bytes));
    EXPECT(expected, hw_client_input(client, 1, &command));
    EXPECT(expected, hw_client_command(client, "kill"));
    EXPECT(expected, hw_client_text(client, HW_TEXT_MAP, text, sizeof text));
    EXPECT(expected, hw_client_poses(client, 1, poses, 2));
    EXPECT(expected, hw_client_prediction(client, &prediction));
    EXPECT(expected, hw_client_player_name(client, 1, text, sizeof text));
    EXPECT(expected, hw_client_class_name(client, 1, text, sizeof text));
    EXPECT(expected, hw_client_prop_numbers(client, 1, 1, numbers, 4));
    EXPECT(expected, hw_client_prop_text(client, 1, 1, text, sizeof text));
    EXPECT(expected, hw_client_cvar(client, "sv_gravity", text, sizeof text));
    EXPECT(expected, hw_client_request(client, "buy", NULL, 0));
    EXPECT(expected, hw_client_prop_name(client, 1, 0, text, sizeof text));
    EXPECT(expected, hw_client_solid_triangles(client, 1, &triangle, 1));
    EXPECT(expected, hw_client_has_dynamic_brushes(client));
    EXPECT(expected, hw_client_predict(client, map));
}

static void wrong_handles(HwClient live, HwMap map) {
    HwClient stale = hw_client_new();
    HwMap stale_map = hw_map_builtin("arena");
    expect_of_connection(HW_ERROR_STATE, stale, map);
    EXPECT(0, hw_client_free(stale) | hw_map_free(stale_map));
    /* A newer object does not bring a stale handle back. */
    EXPECT(1, hw_client_new() > stale_map);
    HwClient clients[] = {stale, map, 0, HW_ERROR_FULL, INT32_MAX};
    HwMap maps[] = {stale_map, live, 0, HW_ERROR_FULL, INT32_MAX};
    for (int at = 0; at < 5; at++) {
        HwClient client = clients[at];
        expect_of_connection(HW_ERROR_HANDLE, client, map);
        EXPECT(HW_ERROR_HANDLE, hw_client_free(client));
        EXPECT(HW_ERROR_HANDLE, hw_client_set(client, "name", "x"));
        EXPECT(HW_ERROR_HANDLE, hw_client_connect(client));
        EXPECT(HW_ERROR_HANDLE, hw_client_status(client, &status));
        EXPECT(HW_ERROR_HANDLE, hw_client_poll_event(client));
        EXPECT(HW_ERROR_HANDLE, hw_client_event_key(client, 0, text, sizeof text));
        EXPECT(HW_ERROR_HANDLE, hw_client_event_numbers(client, "x", numbers, 4));
        EXPECT(HW_ERROR_HANDLE, hw_client_event_text(client, "x", text, sizeof text));
        EXPECT(HW_ERROR_HANDLE, hw_client_find_prop(client, "x"));
        EXPECT(HW_ERROR_HANDLE, hw_client_predict(live, maps[at]));
        EXPECT(HW_ERROR_HANDLE, hw_map_without_dynamic_brushes(maps[at]));
        EXPECT(HW_ERROR_HANDLE, hw_map_free(maps[at]));
        EXPECT(HW_ERROR_HANDLE, hw_map_triangles(maps[at], &triangle, 1));
        EXPECT(HW_ERROR_HANDLE, hw_map_trace(maps[at], &ray, &trace));
        EXPECT(HW_ERROR_HANDLE, hw_client_prop_numbers(live, 1, at < 2 ? 99 : maps[at], numbers, 4));
    }
}

static void null_pointers(HwClient client, HwMap map, HwProp prop) {
    EXPECT(HW_ERROR_NULL, hw_last_error(NULL, 1));
    EXPECT(HW_ERROR_NULL, hw_client_set(client, NULL, "x"));
    EXPECT(HW_ERROR_NULL, hw_client_set(client, "name", NULL));
    EXPECT(HW_ERROR_NULL, hw_client_receive(client, now(), NULL, 8));
    EXPECT(HW_ERROR_NULL, hw_client_transmit(client, now(), NULL, 2048));
    EXPECT(HW_ERROR_NULL, hw_client_input(client, now(), NULL));
    EXPECT(HW_ERROR_NULL, hw_client_command(client, NULL));
    EXPECT(HW_ERROR_NULL, hw_client_status(client, NULL));
    EXPECT(HW_ERROR_NULL, hw_client_text(client, HW_TEXT_MAP, NULL, 1));
    EXPECT(HW_ERROR_NULL, hw_client_event_key(client, 0, NULL, 1));
    EXPECT(HW_ERROR_NULL, hw_client_event_numbers(client, NULL, numbers, 4));
    EXPECT(HW_ERROR_NULL, hw_client_event_numbers(client, "sender", NULL, 4));
    EXPECT(HW_ERROR_NULL, hw_client_event_text(client, NULL, text, 1));
    EXPECT(HW_ERROR_NULL, hw_client_event_text(client, "text", NULL, 1));
    EXPECT(HW_ERROR_NULL, hw_client_poses(client, now(), NULL, 1));
    EXPECT(HW_ERROR_NULL, hw_client_prediction(client, NULL));
    EXPECT(HW_ERROR_NULL, hw_client_player_name(client, poses[0].user_id, NULL, 1));
    EXPECT(HW_ERROR_NULL, hw_client_class_name(client, 1, NULL, 1));
    EXPECT(HW_ERROR_NULL, hw_client_find_prop(client, NULL));
    EXPECT(HW_ERROR_NULL, hw_client_prop_numbers(client, 1, prop, NULL, 1));
    EXPECT(HW_ERROR_NULL, hw_client_cvar(client, NULL, text, 1));
    EXPECT(HW_ERROR_NULL, hw_client_request(client, NULL, NULL, 0));
    EXPECT(HW_ERROR_NULL, hw_client_request(client, "buy", NULL, 1));
    EXPECT(HW_ERROR_NULL, hw_client_request(client, "buy", &(HwValue){.kind = HW_VALUE_KIND_TEXT}, 1));
    EXPECT(HW_ERROR_NULL, hw_client_prop_name(client, 1, 0, NULL, 1));
    EXPECT(HW_ERROR_NULL, hw_client_solid_triangles(client, 1, NULL, 1));
    EXPECT(HW_ERROR_NULL, hw_map_builtin(NULL));
    EXPECT(HW_ERROR_NULL, hw_map_load(NULL, bytes, 8));
    EXPECT(HW_ERROR_NULL, hw_map_load("x", NULL, 8));
    EXPECT(HW_ERROR_NULL, hw_map_triangles(map, NULL, 1));
    EXPECT(HW_ERROR_NULL, hw_map_trace(map, NULL, &trace));
    EXPECT(HW_ERROR_NULL, hw_map_trace(map, &ray, NULL));
}

static void wrong_values(HwClient client, HwMap map, HwProp prop) {
    double times[] = {NAN, INFINITY, -1, 1e300};
    for (int at = 0; at < 4; at++) {
        EXPECT(HW_ERROR_ARGUMENT, hw_client_receive(client, times[at], bytes, 8));
        EXPECT(HW_ERROR_ARGUMENT, hw_client_transmit(client, times[at], bytes, sizeof bytes));
        EXPECT(HW_ERROR_ARGUMENT, hw_client_input(client, times[at], &command));
        EXPECT(HW_ERROR_ARGUMENT, hw_client_poses(client, times[at], poses, 2));
    }
    EXPECT(HW_ERROR_ARGUMENT, hw_client_receive(client, now(), bytes, (size_t)-1));
    EXPECT(HW_ERROR_ARGUMENT, hw_client_transmit(client, now(), bytes, 100));
    EXPECT(HW_ERROR_ARGUMENT, hw_client_poses(client, now(), (HwPose *)((char *)poses + 1), 1));
    EXPECT(HW_ERROR_ARGUMENT, hw_client_input(client, now(), &(HwCommand){.angles = {NAN}}));
    EXPECT(HW_ERROR_ARGUMENT, hw_client_input(client, now(), &(HwCommand){.impulse = 256}));
    EXPECT(HW_ERROR_ARGUMENT, hw_client_command(client, "say \xff"));
    EXPECT(HW_ERROR_ARGUMENT, hw_client_set(client, "cl_interp", "-1"));
    EXPECT(HW_ERROR_ARGUMENT, hw_client_set(client, "rate", "fast"));
    EXPECT(HW_ERROR_ARGUMENT, hw_client_text(client, 99, text, sizeof text));
    EXPECT(HW_ERROR_ARGUMENT, hw_client_prop_text(client, 1, prop, text, sizeof text));
    EXPECT(HW_ERROR_ARGUMENT, hw_client_event_numbers(client, "text", numbers, 4));
    EXPECT(HW_ERROR_ARGUMENT, hw_client_predict(client, hw_map_builtin("plains")));
    EXPECT(HW_ERROR_ARGUMENT, hw_map_load("x", bytes, sizeof bytes));
    EXPECT(HW_ERROR_ARGUMENT, hw_map_trace(map, &(HwRay){.end = {INFINITY}}, &trace));
    EXPECT(HW_ERROR_NOT_FOUND, hw_client_player_name(client, 60000, text, sizeof text));
    EXPECT(HW_ERROR_NOT_FOUND, hw_client_class_name(client, 0x10001, text, sizeof text));
    EXPECT(HW_ERROR_NOT_FOUND, hw_client_prop_numbers(client, 1, hw_client_find_prop(client, "x"), numbers, 4));
    EXPECT(HW_ERROR_NOT_FOUND, hw_client_event_key(client, 4, text, sizeof text));
    EXPECT(HW_ERROR_NOT_FOUND, hw_client_cvar(client, "x", text, sizeof text));
    EXPECT(HW_ERROR_ARGUMENT, hw_client_request(client, "buy", &(HwValue){.kind = 9}, 1));
    EXPECT(HW_ERROR_ARGUMENT, hw_client_request(client, "buy", &(HwValue){.numbers = {NAN}}, 1));
    EXPECT(HW_ERROR_NOT_FOUND, hw_client_request(client, "buy", NULL, 0));
    EXPECT(HW_ERROR_NOT_FOUND, hw_client_prop_name(client, 1, 64, text, sizeof text));
    EXPECT(HW_ERROR_NOT_FOUND, hw_map_builtin("x"));
    EXPECT(HW_ERROR_NOT_FOUND, hw_client_set(client, "nmae", "x"));
    hw_last_error(text, sizeof text);
    EXPECT(0, strcmp(text, "\"nmae\" is no setting."));
    for (int queued = 0; queued < 16; queued++)
        EXPECT(queued < 15 ? 0 : HW_ERROR_FULL, hw_client_input(client, now(), &command));
}

static void right_values(HwClient client, HwMap map, HwProp prop) {
    EXPECT(4, hw_client_event_text(client, "name", text, sizeof text));
    EXPECT(HW_ABI_VERSION, hw_abi_version());
    /* A text is cut between characters, and nothing is written beyond the capacity. */
    memset(text, '#', 8);
    EXPECT(4, hw_client_event_text(client, "text", text, 3));
    EXPECT(0, memcmp(text, "a\0######", 8));
    EXPECT(4, hw_client_event_text(client, "text", NULL, 0));
    numbers[2] = -7;
    EXPECT(3, hw_client_prop_numbers(client, 1, prop, numbers, 2));
    EXPECT(1, fabs(numbers[0] - poses[0].origin[0]) < 1 && numbers[2] == -7);
    EXPECT(11, hw_client_prop_name(client, 1, 0, text, sizeof text));
    EXPECT(0, strcmp(text, "m_vecOrigin") | hw_client_solid_triangles(client, 1, &triangle, 1));
    EXPECT(0, hw_client_prediction(client, &prediction));
    EXPECT(64, lround(prediction.eye[2] - prediction.origin[2]));
    EXPECT(0, hw_map_trace(map, &ray, &trace));
    EXPECT(1, lround(trace.end[2]) == 64 && trace.normal[2] == 1);
    EXPECT(1, hw_map_triangles(map, &triangle, 1) > 100);
    EXPECT(hw_map_triangles(map, &triangle, 1), hw_map_triangles(hw_map_without_dynamic_brushes(map), &triangle, 1));
    EXPECT(1, hw_client_has_dynamic_brushes(client));
    EXPECT(3, hw_client_cvar(client, "SV_GRAVITY", text, sizeof text));
}

int main(int argc, char **argv) {
    int udp = open_socket(argv[argc - 2], argv[argc - 1]);
    HwClient client = check(hw_client_new());
    HwMap map = check(hw_map_builtin("arena"));
    HwProp origin = check(hw_client_find_prop(client, "m_vecOrigin"));
    check(hw_client_connect(client));
    check(hw_client_set(client, "name", "late"));
    for (int32_t event; (event = check(hw_client_poll_event(client))) != HW_EVENT_CHAT;) {
        if (event == HW_EVENT_NONE) serve(client, udp, now() + 0.015);
        if (event == HW_EVENT_LEVEL_LOADING) check(hw_client_predict(client, map));
        if (event == HW_EVENT_IN_GAME) check(hw_client_command(client, "say a\xc3\xa9z"));
        if (event == HW_EVENT_DISCONNECTED) return 1;
    }
    check(hw_client_poses(client, now(), poses, 1));
    wrong_handles(client, map);
    null_pointers(client, map, origin);
    wrong_values(client, map, origin);
    right_values(client, map, origin);
    return failures != 0;
}
