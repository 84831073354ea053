import type { Library, Vector } from "./library";

export interface Trace {
  end: Vector;
  normal: Vector;
  /** 1 if the ray met nothing. */
  fraction: number;
}

/** A level's geometry. Call `free` when it is no longer needed. */
export class LevelMap {
  private constructor(
    private readonly library: Library,
    readonly handle: number,
  ) {}

  static builtin(library: Library, name: string): LevelMap | undefined {
    const handle = library.hw.hw_map_builtin(library.putText(name));
    return handle < 0 ? undefined : new LevelMap(library, handle);
  }

  /** Throws a `Refusal` if `file` is no map. */
  static load(library: Library, name: string, file: Uint8Array): LevelMap {
    const [text, bytes] = [library.putText(name), library.putBytes(file, 1)];
    const handle = library.hw.hw_map_load(text, bytes, file.length);
    library.releaseArguments();
    return new LevelMap(library, library.check(handle));
  }

  /** Another handle, to the map as a game has it whose buttons and breakables are entities. */
  withoutDynamicBrushes(): LevelMap {
    const { library } = this;
    return new LevelMap(
      library,
      library.check(library.hw.hw_map_without_dynamic_brushes(this.handle)),
    );
  }

  /** Nine numbers for each triangle. */
  triangles(): Float32Array {
    const { library } = this;
    return library.triangles((out, capacity) =>
      library.hw.hw_map_triangles(this.handle, out, capacity),
    );
  }

  trace(start: Vector, end: Vector): Trace {
    const { library } = this;
    const ray = library.putFloats([...start, ...end]);
    if (library.hw.hw_map_trace(this.handle, ray, library.out) < 0) {
      return { end, normal: [0, 0, 0], fraction: 1 };
    }
    return {
      end: library.vectorAt(library.out),
      normal: library.vectorAt(library.out + 12),
      fraction: library.view.getFloat32(library.out + 24, true),
    };
  }

  free(): void {
    this.library.hw.hw_map_free(this.handle);
  }
}
