import { type BufferGeometry, Color, InstancedMesh, type Material, Object3D, Vector3 } from "three";
import type { Vector } from "../client/library";

const FORWARD = new Vector3(1, 0, 0);
const WHITE = new Color("#fff");
const placement = new Object3D();
const heading = new Vector3();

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

  /** The shape's x axis points along `way`. */
  place(at: Vector, way: Vector, scale: Vector = [1, 1, 1], colour = WHITE): void {
    if (this.count === this.instanceMatrix.count) return;
    placement.position.set(...at);
    placement.quaternion.setFromUnitVectors(FORWARD, heading.set(...way).normalize());
    placement.scale.set(...scale);
    placement.updateMatrix();
    this.setMatrixAt(this.count, placement.matrix);
    this.setColorAt(this.count++, colour);
  }
}
