// Solid entities, such as doors, in their own shapes.

import {
  BufferAttribute,
  BufferGeometry,
  Group,
  MathUtils,
  Mesh,
  MeshLambertMaterial,
} from "three";
import type { Pose } from "../client/pose";

export class Solids extends Group {
  private readonly material = new MeshLambertMaterial({ color: "#d9793d", flatShading: true });
  private readonly meshes = new Map<Float32Array, Mesh>();

  /** Shows these and no others. A shape has nine numbers for each triangle. */
  update(solids: { pose: Pose; shape: Float32Array }[]): void {
    for (const mesh of this.meshes.values()) mesh.visible = false;
    for (const { pose, shape } of solids) {
      const mesh = this.meshes.get(shape) ?? this.build(shape);
      const { degToRad } = MathUtils;
      mesh.visible = true;
      mesh.position.set(pose.x, pose.y, pose.z);
      mesh.rotation.set(degToRad(pose.roll), degToRad(pose.pitch), degToRad(pose.yaw), "ZYX");
    }
    for (const [shape, mesh] of this.meshes) {
      if (mesh.visible) continue;
      mesh.removeFromParent().geometry.dispose();
      this.meshes.delete(shape);
    }
  }

  private build(shape: Float32Array): Mesh {
    const geometry = new BufferGeometry().setAttribute("position", new BufferAttribute(shape, 3));
    const mesh = new Mesh(geometry, this.material);
    this.meshes.set(shape, mesh);
    this.add(mesh);
    return mesh;
  }
}
