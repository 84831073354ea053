// The gun in the player's own hands.

import { Group, Mesh, MeshBasicMaterial, MeshLambertMaterial, OctahedronGeometry } from "three";
import { model } from "./shapes";

const KICK_SECONDS = 0.12;

/** A child of the camera. It is small and near, so that it stays out of walls. */
export class Weapon extends Group {
  private readonly flame = new Mesh(
    new OctahedronGeometry(2.6).scale(2.2, 1, 1).translate(35, 0, 0.6),
    new MeshBasicMaterial({ color: "#ffe9a0" }),
  );
  private kick = 0;
  private stride = 0;

  constructor() {
    super();
    const shape = model([
      { size: [20, 3, 4], at: [8, 0, 0], colour: "#39415a" },
      { size: [13, 3.6, 2], at: [13, 0, 1.6], colour: "#f3f1ec" },
      { size: [9, 3.8, 0.6], at: [13, 0, 1.2], colour: "#ff9d2e" },
      { size: [12, 1.3, 1.3], at: [24, 0, 0.6], colour: "#23283a" },
      { size: [2.5, 2, 2], at: [29, 0, 0.6], colour: "#39415a" },
      { size: [1, 0.5, 1.4], at: [18.5, 0, 3.2], colour: "#ff9d2e" },
      { size: [14, 3.4, 3], at: [17, 0, -2.6], colour: "#59637f" },
      { size: [3, 2.4, 7], at: [5, 0, -5], colour: "#23283a" },
    ]);
    this.add(new Mesh(shape, new MeshLambertMaterial({ vertexColors: true })), this.flame);
    // From the model's axes to the camera's, which looks down its -z.
    this.rotation.set(-Math.PI / 2, 0, Math.PI / 2 + 0.04);
    this.scale.setScalar(0.3);
  }

  fire(strength: number): void {
    this.kick = strength;
  }

  update(speed: number, elapsed: number): void {
    this.stride += (speed * elapsed) / 36;
    const bob = Math.min(speed / 320, 1) * 0.16;
    const [side, rise] = [Math.sin(this.stride) * bob, Math.sin(2 * this.stride) * bob * 0.6];
    this.position.set(4.4 + side, -4 + rise, -6.6 + 0.7 * this.kick);
    this.flame.visible = this.kick > 0.6;
    this.kick = Math.max(0, this.kick - elapsed / KICK_SECONDS);
  }
}
