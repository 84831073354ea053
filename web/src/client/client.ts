import type { Library, Vector } from "./library";
import type { LevelMap } from "./map";
import { POSE_BYTES } from "./pose";

const MAX_DATAGRAM_BYTES = 1260;

export enum State {
  Idle,
  Connecting,
  Loading,
  Playing,
  Ended,
}

export enum Text {
  Map,
  HostName,
  Reason,
  EventName,
  PlayerKey,
  SecretKey,
  ServerKey,
  KeyToRemember,
}

export enum EventKind {
  None,
  Connected,
  LevelLoading,
  InGame,
  Print,
  Chat,
  Game,
  UserMessage,
  SetAngles,
  Disconnected,
}

export interface ClientEvent {
  kind: EventKind;
  /** A game event's. */
  name: string;
  numbers: Partial<Record<string, number[]>>;
  texts: Partial<Record<string, string>>;
}

export const Button = {
  Attack: 1,
  Jump: 2,
  Duck: 4,
  Forward: 8,
  Back: 16,
  Use: 32,
  MoveLeft: 512,
  MoveRight: 1024,
  Attack2: 2048,
  Reload: 8192,
  ShowScores: 65536,
  Speed: 131072,
  Walk: 262144,
} as const;

export interface Command {
  angles: Vector;
  movement: Vector;
  buttons: number;
}

export interface Status {
  state: State;
  mayRetry: boolean;
  /** The entity index of the client's own player. */
  viewer: number;
  tickInterval: number;
  ping: number;
  loss: number;
  bytesReceived: number;
  bytesSent: number;
  snapshots: number;
  packetsLost: number;
}

export interface Prediction {
  origin: Vector;
  velocity: Vector;
  eye: Vector;
  confirmations: number;
  corrections: number;
}

/** What a spectator's camera does. */
export interface Camera {
  /** `overview`, `flying` or `following`. */
  mode: string;
  /** The user id of the player that it follows, or 0. */
  target: number;
}

/** One player's settings and connection. Times are in seconds. */
export class Client {
  private readonly handle: number;
  private readonly props = new Map<string, number>();

  constructor(readonly library: Library) {
    this.handle = library.check(library.hw.hw_client_new());
    library.hw.hw_client_add_game_movement?.(this.handle);
  }

  /** Throws a `Refusal` for a wrong name or value. */
  set(name: string, value: string): void {
    const { library } = this;
    library.check(
      library.hw.hw_client_set(this.handle, library.putText(name), library.putText(value, 1)),
    );
  }

  connect(): void {
    this.library.hw.hw_client_connect(this.handle);
  }

  disconnect(): void {
    this.library.hw.hw_client_disconnect(this.handle);
  }

  receive(now: number, datagram: Uint8Array): void {
    const { library } = this;
    library.hw.hw_client_receive(this.handle, now, library.putBytes(datagram), datagram.length);
  }

  /** Gives `send` each datagram that is due. */
  transmit(now: number, send: (datagram: Uint8Array<ArrayBuffer>) => void): void {
    const { library } = this;
    for (;;) {
      const length = library.hw.hw_client_transmit(
        this.handle,
        now,
        library.out,
        MAX_DATAGRAM_BYTES,
      );
      if (length <= 0) return;
      send(library.bytes(library.out, length).slice());
    }
  }

  /** Returns whether the command was taken. */
  input(now: number, { angles, movement, buttons }: Command): boolean {
    const { library } = this;
    const command = library.putFloats([...angles, ...movement, 0, 0]);
    library.view.setUint32(command + 24, buttons, true);
    return library.hw.hw_client_input(this.handle, now, command) >= 0;
  }

  /** Sends a console command. Throws a `Refusal` if it cannot. */
  command(text: string): void {
    const { library } = this;
    library.check(library.hw.hw_client_command(this.handle, library.putText(text)));
  }

  status(): Status {
    this.library.hw.hw_client_status(this.handle, this.library.out);
    const { view, out } = this.library;
    const count = (offset: number): number =>
      view.getUint32(out + offset, true) + 2 ** 32 * view.getUint32(out + offset + 4, true);
    return {
      state: view.getInt32(out, true),
      mayRetry: view.getInt32(out + 4, true) !== 0,
      viewer: view.getUint32(out + 12, true),
      tickInterval: view.getFloat64(out + 16, true),
      ping: view.getFloat64(out + 24, true),
      loss: view.getFloat64(out + 32, true),
      bytesReceived: count(40),
      bytesSent: count(48),
      snapshots: count(56),
      packetsLost: count(64),
    };
  }

  text(which: Text): string {
    return this.readText(this.library.hw.hw_client_text, which) ?? "";
  }

  /** `undefined` for a player. */
  camera(): Camera | undefined {
    const cvar = (name: string): string | undefined =>
      this.readText(this.library.hw.hw_client_cvar, this.library.putText(name));
    const mode = cvar("spec_mode");
    return mode === undefined ? undefined : { mode, target: Number(cvar("spec_target")) };
  }

  pollEvent(): ClientEvent | undefined {
    const { library } = this;
    const { hw } = library;
    const kind = hw.hw_client_poll_event(this.handle);
    if (kind <= 0) return undefined;
    const event: ClientEvent = { kind, name: this.text(Text.EventName), numbers: {}, texts: {} };
    for (let position = 0; ; position++) {
      const key = this.readText(hw.hw_client_event_key, position);
      if (key === undefined) return event;
      const text = this.readText(hw.hw_client_event_text, library.putText(key));
      if (text !== undefined) event.texts[key] = text;
      else event.numbers[key] = this.readNumbers(hw.hw_client_event_numbers, library.putText(key));
    }
  }

  /** For `Poses`: the entities in view, then the distant players from the nearest on. */
  poses(now: number): ArrayBuffer {
    const { library } = this;
    const count = library.fill(POSE_BYTES, (out, capacity) =>
      library.hw.hw_client_poses(this.handle, now, out, capacity),
    );
    return library.bytes(library.out, Math.max(count, 0) * POSE_BYTES).slice().buffer;
  }

  /** Returns whether `map` is the server's. */
  predictOn(map: LevelMap): boolean {
    return this.library.hw.hw_client_predict(this.handle, map.handle) >= 0;
  }

  hasDynamicBrushes(): boolean {
    return this.library.hw.hw_client_has_dynamic_brushes(this.handle) > 0;
  }

  prediction(): Prediction | undefined {
    const { library } = this;
    const { out } = library;
    if (library.hw.hw_client_prediction(this.handle, out) < 0) return undefined;
    return {
      origin: library.vectorAt(out),
      velocity: library.vectorAt(out + 12),
      eye: library.vectorAt(out + 24),
      confirmations: library.view.getUint32(out + 36, true),
      corrections: library.view.getUint32(out + 40, true),
    };
  }

  playerName(userId: number): string | undefined {
    return this.readText(this.library.hw.hw_client_player_name, userId);
  }

  className(index: number): string | undefined {
    return this.readText(this.library.hw.hw_client_class_name, index);
  }

  /** Around its origin and unturned. Empty unless it is solid, and the client has the map. */
  solidTriangles(index: number): Float32Array {
    const { library, handle } = this;
    return library.triangles((out, capacity) =>
      library.hw.hw_client_solid_triangles(handle, index, out, capacity),
    );
  }

  propNames(index: number): string[] {
    for (const names: string[] = []; ;) {
      const name = this.readText(this.library.hw.hw_client_prop_name, index, names.length);
      if (name === undefined) return names;
      names.push(name);
    }
  }

  /** Empty if the entity has no such prop. */
  propNumbers(index: number, name: string): number[] {
    return this.readNumbers(this.library.hw.hw_client_prop_numbers, index, this.prop(name));
  }

  propText(index: number, name: string): string | undefined {
    return this.readText(this.library.hw.hw_client_prop_text, index, this.prop(name));
  }

  private prop(name: string): number {
    const { library } = this;
    const prop =
      this.props.get(name) ?? library.hw.hw_client_find_prop(this.handle, library.putText(name));
    this.props.set(name, prop);
    return prop;
  }

  private readText(read: (...args: number[]) => number, ...args: number[]): string | undefined {
    return this.library.text((out, capacity) => read(this.handle, ...args, out, capacity));
  }

  private readNumbers(read: (...args: number[]) => number, ...args: number[]): number[] {
    return this.library.numbers((out, capacity) => read(this.handle, ...args, out, capacity));
  }
}
