/* Buys a cloak, sprints until its own prediction is at full speed, and counts the door's triangles.
 * Usage: sprint PORT. */
#define main walk
#include "../../../crates/client-c/examples/walk.c"
#undef main
#include <string.h>

int32_t hw_client_add_game_movement(HwClient client);

static int32_t door_triangles(HwClient client) {
    for (uint32_t index = 256; index < 512; index++)
        if (hw_client_class_name(client, index, text, sizeof text) > 0 && strcmp(text, "CDoor") == 0)
            return check(hw_client_solid_triangles(client, index, NULL, 0));
    return 0;
}

int main(int argc, char **argv) {
    int udp = open_socket("127.0.0.1", argv[argc - 1]);
    HwClient client = check(hw_client_new());
    HwProp credits_prop = check(hw_client_find_prop(client, "m_nCredits"));
    check(hw_client_add_game_movement(client));
    check(hw_client_connect(client));

    HwCommand command = {.movement = {450, 0, 0}, .buttons = HW_BUTTON_SPEED};
    HwValue cloak[] = {{.kind = HW_VALUE_KIND_INT}, {.kind = HW_VALUE_KIND_ENTITY}};
    HwPrediction ahead;
    double credits = 0, speed_squared = 0;
    int has_bought = 0;
    for (double end = now() + 60; now() < end; serve(client, udp, now() + 0.015)) {
        for (int32_t event; (event = check(hw_client_poll_event(client))) != HW_EVENT_NONE;)
            if (event == HW_EVENT_LEVEL_LOADING) check(hw_client_predict(client, hw_map_builtin("arena")));
        if (hw_client_input(client, now(), &command) < 0 || hw_client_prediction(client, &ahead) < 0) continue;
        check(hw_client_prop_numbers(client, 1, credits_prop, &credits, 1));
        if (credits == 100 && !has_bought++) check(hw_client_request(client, "buy", cloak, 2));
        speed_squared = ahead.velocity[0] * ahead.velocity[0] + ahead.velocity[1] * ahead.velocity[1];
        if (speed_squared < 100 * 100) command.angles[1] += 3;
        if (speed_squared > 511.9 * 511.9 && speed_squared < 512.1 * 512.1 && credits == 50 && door_triangles(client))
            return printf("predicted 512, credits %.0f, door %d\n", credits, door_triangles(client)) < 0;
    }
    return printf("speed squared %.0f, credits %.0f\n", speed_squared, credits), 1;
}
