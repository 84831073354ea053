import { type BufferGeometry, Color, InstancedMesh, type Material } from "three";
import type { Vector } from "../client/library";

const WHITE = new Color("#fff");

/** Copies of one shape, placed anew in each frame. Those past its capacity are not drawn. */
export class Batch extends InstancedMesh {
  constructor(shape: BufferGeometry, material: Material, capacity: number) {
    super(shape, material, capacity);
    this.setColorAt(0, WHITE);
    this.frustumCulled = false;
    this.count = 0;
  }

  begin(): void {
    this.count = 0;
    this.instanceMatrix.needsUpdate = true;
    if (this.instanceColor) this.instanceColor.needsUpdate = true;
  }

  /** The shape's x axis points along `way` and grows by `length`. Its y axis stays level. */
  place(at: Vector, way: Vector, length = 1, width = length, colour = WHITE): void {
    if (this.count === this.instanceMatrix.count) return;
    const level = Math.sqrt(way[0] ** 2 + way[1] ** 2);
    const whole = Math.sqrt(level ** 2 + way[2] ** 2) || 1;
    const cosYaw = level ? way[0] / level : 1;
    const sinYaw = level ? way[1] / level : 0;
    const rise = way[2] / whole;
    const run = Math.sqrt(1 - rise ** 2);
    // The columns of a matrix that starts as the identity. Through a quaternion it costs far more.
    const floats = this.instanceMatrix.array;
    const first = 16 * this.count;
    floats[first] = length * run * cosYaw;
    floats[first + 1] = length * run * sinYaw;
    floats[first + 2] = length * rise;
    floats[first + 4] = -width * sinYaw;
    floats[first + 5] = width * cosYaw;
    floats[first + 8] = -width * rise * cosYaw;
    floats[first + 9] = -width * rise * sinYaw;
    floats[first + 10] = width * run;
    floats[first + 12] = at[0];
    floats[first + 13] = at[1];
    floats[first + 14] = at[2];
    this.setColorAt(this.count++, colour);
  }
}
