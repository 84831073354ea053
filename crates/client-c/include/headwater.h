/* The Headwater client. docs/bindings.md is the manual. */

#ifndef HEADWATER_H
#define HEADWATER_H

/* Generated. To update it: UPDATE_DOCS=1 cargo test -p headwater-client-c header */

#include <stddef.h>
#include <stdint.h>

// Raised only by a change that would break a host.
#define HW_ABI_VERSION 1

// Room for any datagram that `hw_client_transmit` writes.
#define HW_MAX_DATAGRAM_BYTES 1260

// Every function returns one of these, or else a number that is not negative.
enum HwError
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // A pointer is null.
  HW_ERROR_NULL = -1,
  // The handle was never given out, was freed, or is of another kind.
  HW_ERROR_HANDLE = -2,
  // A text is not UTF-8, a number is out of range, or a file is no map.
  HW_ERROR_ARGUMENT = -3,
  // No such entity, player, prop, key, cvar or built-in map is known.
  HW_ERROR_NOT_FOUND = -4,
  // The client is not in a state for that.
  HW_ERROR_STATE = -5,
  // A table or a queue is at its bound.
  HW_ERROR_FULL = -6,
  // A fault in the library. Free the client.
  HW_ERROR_INTERNAL = -7,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum HwError HwError;
#else
typedef int32_t HwError;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How far a client has come.
enum HwState
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // `hw_client_connect` has not been called.
  HW_STATE_IDLE,
  // The server has not accepted it yet.
  HW_STATE_CONNECTING,
  // It is signing on to a level.
  HW_STATE_LOADING,
  // Snapshots arrive and commands are taken.
  HW_STATE_PLAYING,
  // The connection is over, or was refused.
  HW_STATE_ENDED,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum HwState HwState;
#else
typedef int32_t HwState;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What `hw_client_text` can give.
enum HwText
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // The map's name.
  HW_TEXT_MAP,
  // The server's `hostname`.
  HW_TEXT_HOST_NAME,
  // Why the connection ended, as a plain sentence.
  HW_TEXT_REASON,
  // The name of the last event polled, if that was a game event.
  HW_TEXT_EVENT_NAME,
  // The player's public key, for a back end to name in a ticket.
  HW_TEXT_PLAYER_KEY,
  // Its secret half. Store it, and give it back as the setting `secret_key` in the next run.
  HW_TEXT_SECRET_KEY,
  // The key that the server has proved. Empty unless the connection is sealed.
  HW_TEXT_SERVER_KEY,
  // The same, but empty if it is temporary. Store it for the setting `server_key`.
  HW_TEXT_KEY_TO_REMEMBER,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum HwText HwText;
#else
typedef int32_t HwText;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The kinds of event, with their keys. Skip a kind that you do not know.
enum HwEvent
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // No event waits.
  HW_EVENT_NONE,
  // The server has accepted the client.
  HW_EVENT_CONNECTED,
  // A level begins: `map`. Call `hw_client_predict` now.
  HW_EVENT_LEVEL_LOADING,
  // The level's first snapshot has arrived.
  HW_EVENT_IN_GAME,
  // Text for the console: `text`.
  HW_EVENT_PRINT,
  // A line of chat: `name`, `text`, `is_team`, and the entity index `sender`.
  HW_EVENT_CHAT,
  // A game event, with the game's own keys.
  HW_EVENT_GAME,
  // A user message: `kind`, and the `bytes` of its body.
  HW_EVENT_USER_MESSAGE,
  // The server turns the view: `angles`, and whether they are `relative`.
  HW_EVENT_SET_ANGLES,
  // The connection is over: `reason`.
  HW_EVENT_DISCONNECTED,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum HwEvent HwEvent;
#else
typedef int32_t HwEvent;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a pose is of.
enum HwKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint8_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // The client's own player.
  HW_KIND_VIEWER,
  // Another player in view.
  HW_KIND_PLAYER,
  // A player beyond the view. It has no entity index, props or name.
  HW_KIND_DISTANT,
  // Any other entity.
  HW_KIND_ENTITY,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum HwKind HwKind;
#else
typedef uint8_t HwKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The bits of `HwCommand.buttons`.
enum HwButton
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  HW_BUTTON_ATTACK = 1,
  HW_BUTTON_JUMP = 2,
  HW_BUTTON_DUCK = 4,
  HW_BUTTON_USE = 32,
  HW_BUTTON_ATTACK2 = 2048,
  HW_BUTTON_RELOAD = 8192,
  HW_BUTTON_SCORE = 65536,
  HW_BUTTON_SPEED = 131072,
  HW_BUTTON_WALK = 262144,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum HwButton HwButton;
#else
typedef uint32_t HwButton;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Which of an `HwValue`'s fields counts.
enum HwValueKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // `numbers[0]`, for a key that is a whole number, or a bool as 0 or 1.
  HW_VALUE_KIND_INT,
  // `numbers[0]`.
  HW_VALUE_KIND_FLOAT,
  // All of `numbers`.
  HW_VALUE_KIND_VECTOR,
  // `text`.
  HW_VALUE_KIND_TEXT,
  // `numbers[0]` is the index of an entity in view, or 0 for none.
  HW_VALUE_KIND_ENTITY,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum HwValueKind HwValueKind;
#else
typedef int32_t HwValueKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A client's handle. Always above 0.
typedef int32_t HwClient;

// One tick of input.
typedef struct HwCommand {
  // Pitch (down is positive), yaw (counter-clockwise from +x) and roll, in degrees.
  float angles[3];
  // Wanted speed forward, to the right and up, in units a second.
  float movement[3];
  // `HwButton` bits.
  uint32_t buttons;
  // A one-off action whose meaning is the game's, up to 255.
  uint32_t impulse;
} HwCommand;

// A connection at one moment.
typedef struct HwStatus {
  // An `HwState`.
  int32_t state;
  // 1 if the connection has ended in a way that time may mend, such as a restart.
  int32_t may_retry;
  // The tick of the latest snapshot.
  uint32_t tick;
  // The entity index of the client's own player, or 0.
  uint32_t viewer;
  // Seconds in a tick, or 0 until the server has said.
  double tick_interval;
  // Seconds for a round trip.
  double ping;
  // The share of the server's recent packets that were lost.
  double loss;
  // Since the handshake.
  uint64_t bytes_received;
  // Since the handshake.
  uint64_t bytes_sent;
  // Since the handshake.
  uint64_t snapshots;
  // The server's packets that never came, or came too late.
  uint64_t packets_lost;
} HwStatus;

// A map's handle. Always above 0.
typedef int32_t HwMap;

// A triangle of a map, counter-clockwise as seen from outside.
typedef struct HwTriangle {
  // x, y and z of each corner.
  float corners[9];
} HwTriangle;

// A ray through a map.
typedef struct HwRay {
  // Where it starts.
  float start[3];
  // Where it ends if nothing is in the way.
  float end[3];
} HwRay;

// Where a ray stopped.
typedef struct HwTrace {
  // The point.
  float end[3];
  // Of the surface that it met.
  float normal[3];
  // The share of the way that it went: 1 if it met nothing.
  float fraction;
} HwTrace;

// One value of a request.
typedef struct HwValue {
  // See `HwValueKind`.
  double numbers[3];
  // The same.
  const char *text;
  // An `HwValueKind`.
  int32_t kind;
} HwValue;

// Where to draw an entity or a distant player.
typedef struct HwPose {
  // For a player, the middle of the feet. z is up.
  float origin[3];
  // Where a player looks, in degrees.
  float angles[3];
  // Below 1 while a distant player fades.
  float opacity;
  // Follows a player from one layer to the other, and names it in events. Otherwise 0.
  uint32_t user_id;
  // `m_iHealth`, or 0.
  int32_t health;
  // The entity index, or 0 for a distant player.
  uint16_t index;
  // Changes when the index passes to another entity.
  uint16_t serial;
  // An `HwKind`.
  uint8_t kind;
  // What the game says of a distant player, such as its team.
  uint8_t tag;
  // A player's `m_fFlags`: 1 on the ground, 2 ducking.
  uint16_t flags;
} HwPose;

// Where the player will be once the server has run every queued command.
typedef struct HwPrediction {
  // The middle of the feet.
  float origin[3];
  // In units a second.
  float velocity[3];
  // Where the player looks and shoots from.
  float eye[3];
  // Snapshots in this level that matched the prediction, to the bit.
  uint32_t confirmations;
  // Those that did not.
  uint32_t corrections;
} HwPrediction;

// A prop's number, from `hw_client_find_prop`. Always above 0.
typedef int32_t HwProp;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The `HW_ABI_VERSION` that the library was built with.
int32_t hw_abi_version(void);

// A sentence on this thread's last error.
//
// Like every function that gives a text, it writes as much as fits and a zero byte, and returns
// the whole length without that byte. With a `capacity` of 0, `out` may be null.
int32_t hw_last_error(char *out, size_t capacity);

// Returns the handle of a new client.
HwClient hw_client_new(void);

// Frees a client. It does not tell the server: see `hw_client_disconnect`.
int32_t hw_client_free(HwClient client);

// Changes a setting, such as `name` or `password`, for this connection and later ones.
int32_t hw_client_set(HwClient client, const char *name, const char *value);

// Begins a connection, in place of any earlier one.
int32_t hw_client_connect(HwClient client);

// Ends the connection. The next `hw_client_transmit` tells the server.
int32_t hw_client_disconnect(HwClient client);

// Takes a datagram from the server's address. `now` is in seconds, on any clock that only rises.
int32_t hw_client_receive(HwClient client, double now, const uint8_t *datagram, size_t length);

// Writes the next datagram for the server and returns its length, or 0 if there is none. Call it
// until then, after each command and at least every 100 ms. `capacity` must be at least
// `HW_MAX_DATAGRAM_BYTES`, or the setting `net_maxroutable`.
int32_t hw_client_transmit(HwClient client, double now, uint8_t *out, size_t capacity);

// Queues one tick of input, and predicts it. Call it once a tick while the player is in the game.
int32_t hw_client_input(HwClient client, double now, const struct HwCommand *command);

// Sends a console command, such as `say hello`, reliably.
int32_t hw_client_command(HwClient client, const char *text);

// Says how the connection is doing.
int32_t hw_client_status(HwClient client, struct HwStatus *out);

// Gives the text that `which`, an `HwText`, names.
int32_t hw_client_text(HwClient client, int32_t which, char *out, size_t capacity);

// Takes the oldest event and returns its `HwEvent`, which is 0 if none waits. Its keys can be read
// until the next call.
int32_t hw_client_poll_event(HwClient client);

// Gives the name of the event's key at `position`, counting from 0.
int32_t hw_client_event_key(HwClient client, uint32_t position, char *out, size_t capacity);

// Gives the numbers of the event's `key`, as many as fit, and returns how many it has.
int32_t hw_client_event_numbers(HwClient client, const char *key, double *out, size_t capacity);

// Gives the text of the event's `key`, as the server sent it.
int32_t hw_client_event_text(HwClient client, const char *key, char *out, size_t capacity);

// Returns the handle of a built-in map: `arena` or `plains`.
HwMap hw_map_builtin(const char *name);

// Returns the handle of the map in a `.bsp`, `.bsp.bz2` or `.glb` file. It keeps no pointer into `file`.
HwMap hw_map_load(const char *name,
                  const uint8_t *file,
                  size_t length);

// Returns a new handle: of the map without its buttons and breakables, to draw it by in a game
// that has those as entities.
HwMap hw_map_without_dynamic_brushes(HwMap map);

// Returns 1 if the client is in such a game, and otherwise 0.
int32_t hw_client_has_dynamic_brushes(HwClient client);

// Frees a map's handle. A client that predicts on the map keeps it.
int32_t hw_map_free(HwMap map);

// Turns prediction on for this level. It fails unless `map` is the server's, by its digest.
int32_t hw_client_predict(HwClient client, HwMap map);

// Gives the surfaces of the map's solids, as many as fit, and returns how many there are.
int32_t hw_map_triangles(HwMap map, struct HwTriangle *out, size_t capacity);

// The same for the solid entity `index`, around its origin and unturned. An entity that is not
// solid has none. It needs `hw_client_predict`.
int32_t hw_client_solid_triangles(HwClient client,
                                  uint32_t index,
                                  struct HwTriangle *out,
                                  size_t capacity);

// Follows a shot through the map. Players do not stop it.
int32_t hw_map_trace(HwMap map, const struct HwRay *ray, struct HwTrace *out);

// Sends one of the game's requests, reliably, with a value for each of its keys in order.
int32_t hw_client_request(HwClient client,
                          const char *name,
                          const struct HwValue *values,
                          size_t count);

// Gives the pose at `now` of each entity in view, then of each distant player from the nearest on.
// It writes as many as fit, and returns how many there are.
int32_t hw_client_poses(HwClient client, double now, struct HwPose *out, size_t capacity);

// Gives the player's own place, ahead of the server. It needs `hw_client_predict`.
int32_t hw_client_prediction(HwClient client, struct HwPrediction *out);

// Gives a player's name. It may arrive a little after the player has come into view.
int32_t hw_client_player_name(HwClient client, uint32_t user_id, char *out, size_t capacity);

// Gives the class of the entity `index`, such as `CRocket`.
int32_t hw_client_class_name(HwClient client, uint32_t index, char *out, size_t capacity);

// Gives the name of the prop at `position`, counted from 0, among those of the entity `index`.
int32_t hw_client_prop_name(HwClient client,
                            uint32_t index,
                            uint32_t position,
                            char *out,
                            size_t capacity);

// Returns the number by which this client reads the prop `name`, in any class, level and
// connection. It can be asked before connecting.
HwProp hw_client_find_prop(HwClient client, const char *name);

// Gives an integer, float, vector or array prop of the entity `index`, from the latest snapshot.
// It writes as many numbers as fit, and returns how many the prop has.
int32_t hw_client_prop_numbers(HwClient client,
                               uint32_t index,
                               HwProp prop,
                               double *out,
                               size_t capacity);

// Gives a text prop of the entity `index`.
int32_t hw_client_prop_text(HwClient client,
                            uint32_t index,
                            HwProp prop,
                            char *out,
                            size_t capacity);

// Gives a cvar that the server has sent, such as `sv_gravity`.
int32_t hw_client_cvar(HwClient client, const char *name, char *out, size_t capacity);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* HEADWATER_H */
