// The Rust client's C ABI, compiled to wasm. `crates/client-c/include/headwater.h` describes each
// function and struct. Nothing in this folder knows the protocol, or needs a browser.

const FUNCTIONS = [
  "alloc",
  "free",
  "last_error",
  "client_new",
  "client_set",
  "client_connect",
  "client_disconnect",
  "client_receive",
  "client_transmit",
  "client_input",
  "client_command",
  "client_status",
  "client_text",
  "client_poll_event",
  "client_event_key",
  "client_event_numbers",
  "client_event_text",
  "client_poses",
  "client_prediction",
  "client_player_name",
  "client_class_name",
  "client_solid_triangles",
  "client_prop_name",
  "client_find_prop",
  "client_prop_numbers",
  "client_prop_text",
  "client_cvar",
  "client_predict",
  "map_builtin",
  "map_load",
  "map_free",
  "map_without_dynamic_brushes",
  "client_has_dynamic_brushes",
  "map_triangles",
  "map_trace",
] as const;

type Export = (...args: number[]) => number;
type Exports = Record<`hw_${(typeof FUNCTIONS)[number]}`, Export> & {
  /** Only in a library that a game has built with its own movement. */
  hw_client_add_game_movement?: Export;
};

const TRIANGLE_BYTES = 36;

/** A function that fills an array, and returns how many elements there are. */
type Filler = (out: number, capacity: number) => number;

export type Vector = [x: number, y: number, z: number];

/** The library has refused a call. */
export class Refusal extends Error {}

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** A buffer in the module's memory that grows, and that each call may use anew. */
class Buffer {
  start = 0;
  size = 0;

  constructor(private readonly hw: Exports) {}

  reserve(size: number): number {
    if (size > this.size) {
      this.release();
      this.start = this.hw.hw_alloc(size) >>> 0;
      if (this.start === 0) throw new Refusal("The browser is out of memory.");
      this.size = size;
    }
    return this.start;
  }

  release(): void {
    if (this.size > 0) this.hw.hw_free(this.start, this.size);
    this.size = 0;
  }
}

export class Library {
  private readonly arguments: readonly [Buffer, Buffer];
  private readonly results: Buffer;
  private cachedView: DataView;
  /** It shows that the memory has grown far more cheaply than asking does. */
  private cachedBytes = new Uint8Array();

  private constructor(
    readonly hw: Exports,
    private readonly memory: WebAssembly.Memory,
  ) {
    this.arguments = [new Buffer(hw), new Buffer(hw)];
    this.results = new Buffer(hw);
    this.results.reserve(1 << 16);
    this.cachedView = new DataView(memory.buffer);
  }

  static async load(
    module: WebAssembly.Module,
    random: Pick<Crypto, "getRandomValues">,
  ): Promise<Library> {
    const random_fill = (start: number, length: number): void => {
      random.getRandomValues(library.bytes(start >>> 0, length));
    };
    const { exports } = await WebAssembly.instantiate(module, { env: { random_fill } });
    const missing = FUNCTIONS.find((name) => !(`hw_${name}` in exports));
    if (missing) throw new Error(`The client library lacks hw_${missing}.`);
    const library = new Library(exports as Exports, exports.memory as WebAssembly.Memory);
    return library;
  }

  /** Any call may grow the memory, and that empties earlier views. So take one after the call. */
  get view(): DataView {
    if (this.cachedBytes.length === 0) {
      this.cachedBytes = new Uint8Array(this.memory.buffer);
      this.cachedView = new DataView(this.memory.buffer);
    }
    return this.cachedView;
  }

  /** Where a call may write one struct. */
  get out(): number {
    return this.results.start;
  }

  bytes(start: number, length: number): Uint8Array<ArrayBuffer> {
    return new Uint8Array(this.memory.buffer, start, length);
  }

  vectorAt(start: number): Vector {
    const { view } = this;
    const at = (offset: number): number => view.getFloat32(start + offset, true);
    return [at(0), at(4), at(8)];
  }

  /** Copies an argument in. Two in one call take different `place`s. */
  putBytes(bytes: Uint8Array, place: 0 | 1 = 0): number {
    const start = this.arguments[place].reserve(bytes.length + 1);
    this.bytes(start, bytes.length).set(bytes);
    this.view.setUint8(start + bytes.length, 0);
    return start;
  }

  putText(text: string, place: 0 | 1 = 0): number {
    return this.putBytes(encoder.encode(text.replaceAll("\0", "")), place);
  }

  putFloats(numbers: readonly number[]): number {
    const start = this.arguments[0].reserve(4 * numbers.length);
    const { view } = this;
    numbers.forEach((number, at) => view.setFloat32(start + 4 * at, number, true));
    return start;
  }

  /** Frees what a large argument has taken. */
  releaseArguments(): void {
    for (const buffer of this.arguments) buffer.release();
  }

  /** Runs `fill` with room for all, and returns its result. The elements are at `out`. */
  fill(elementBytes: number, fill: Filler): number {
    const capacity = Math.floor(this.results.size / elementBytes);
    const count = fill(this.out, capacity);
    // One more, for the zero that ends a text.
    if (count < capacity) return count;
    return fill(this.results.reserve(2 * (count + 1) * elementBytes), count + 1);
  }

  text(fill: Filler): string | undefined {
    const length = this.fill(1, fill);
    return length < 0 ? undefined : decoder.decode(this.bytes(this.out, length));
  }

  /** Empty if there is no such value. */
  numbers(fill: Filler): number[] {
    const [length, numbers] = [this.fill(8, fill), [] as number[]];
    const { view, out } = this;
    while (numbers.length < length) numbers.push(view.getFloat64(out + 8 * numbers.length, true));
    return numbers;
  }

  /** Nine numbers for each triangle. Empty if there are none. */
  triangles(fill: Filler): Float32Array {
    const bytes = Math.max(this.fill(TRIANGLE_BYTES, fill), 0) * TRIANGLE_BYTES;
    return new Float32Array(this.bytes(this.out, bytes).slice().buffer);
  }

  /** Throws for an error code. */
  check(result: number): number {
    if (result < 0) throw new Refusal(this.text(this.hw.hw_last_error));
    return result;
  }
}
