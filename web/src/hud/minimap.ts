// Everybody that the client knows of, on a plan of the level. North is up.

import type { Vector } from "../client/library";
import type { Pose } from "../client/pose";
import { byId, context2d } from "../dom";
import { RADIANS } from "../vectors";
import type { Looks } from "../view/crowd";
import { playerColour } from "../view/palette";

/** A plan needs no detail, and a large level has far more triangles. */
const MAX_TRIANGLES = 20_000;
const ARROW = new Path2D("M9 0L-6 6L-3 0L-6 -6Z");

export class Minimap {
  private readonly canvas = byId("minimap", HTMLCanvasElement);
  private readonly context = context2d(this.canvas);
  /** Dots are set as pixels: a thousand calls to the canvas cost several times as much. */
  private readonly image = this.context.createImageData(this.canvas.width, this.canvas.height);
  private readonly pixels = new Uint32Array(this.image.data.buffer);
  private readonly plan = this.pixels.slice();
  private left = 0;
  private top = 0;
  /** Pixels for each unit. */
  private scale = 1;

  /** `corners` has nine numbers for each triangle. */
  setLevel(corners: Float32Array): void {
    const at = (index: number): number => corners[index] ?? 0;
    const floors: { points: Vector[]; area: number; height: number }[] = [];
    let [left, right, bottom, top] = [Infinity, -Infinity, Infinity, -Infinity];
    for (let first = 0; first < corners.length; first += 9) {
      const points = [0, 3, 6].map((to): Vector => [
        at(first + to),
        at(first + to + 1),
        at(first + to + 2),
      ]);
      const [a, b, c] = points as [Vector, Vector, Vector];
      const area = (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
      if (area <= 1) continue;
      floors.push({ points, area, height: Math.max(a[2], b[2], c[2]) });
      [left, right] = [Math.min(left, a[0], b[0], c[0]), Math.max(right, a[0], b[0], c[0])];
      [bottom, top] = [Math.min(bottom, a[1], b[1], c[1]), Math.max(top, a[1], b[1], c[1])];
    }
    const span = Math.max(right - left, top - bottom, 1);
    this.scale = this.canvas.width / span;
    [this.left, this.top] = [(left + right - span) / 2, (bottom + top + span) / 2];

    const drawn = floors.sort((a, b) => b.area - a.area).slice(0, MAX_TRIANGLES);
    const lowest = drawn.sort((a, b) => a.height - b.height)[0]?.height ?? 0;
    const context = context2d(this.canvas.cloneNode() as HTMLCanvasElement);
    for (const { points, height } of drawn) {
      const lightness = 15 + 40 * (1 - Math.exp((lowest - height) / 200));
      context.fillStyle = context.strokeStyle = `hsl(222 35% ${lightness}%)`;
      context.beginPath();
      for (const [x, y] of points) context.lineTo(this.column(x), this.row(y));
      context.closePath();
      context.fill();
      // Closes the seams between triangles.
      context.stroke();
    }
    const { data } = context.getImageData(0, 0, this.canvas.width, this.canvas.height);
    this.plan.set(new Uint32Array(data.buffer));
  }

  update(poses: readonly Pose[], looks: Looks, [x, y]: Vector, yaw: number): void {
    const { context, pixels } = this;
    const { width } = this.image;
    pixels.set(this.plan);
    for (const pose of poses) {
      if (!pose.isOtherPlayer || looks.isDead(pose)) continue;
      const column = Math.round(this.column(pose.x));
      if (column < 1 || column >= width) continue;
      // Rows beyond the picture are beyond the array, which ignores them.
      const at = Math.round(this.row(pose.y)) * width + column;
      const { pixel } = playerColour(looks.colourOf(pose));
      pixels[at] = pixels[at - 1] = pixels[at - width] = pixels[at - width - 1] = pixel;
    }
    context.putImageData(this.image, 0, 0);
    context.save();
    context.translate(this.column(x), this.row(y));
    context.rotate(-yaw * RADIANS);
    Object.assign(context, { fillStyle: "#fff", strokeStyle: "#000", lineWidth: 3 }).stroke(ARROW);
    context.fill(ARROW);
    context.restore();
  }

  private column(x: number): number {
    return (x - this.left) * this.scale;
  }

  private row(y: number): number {
    return (this.top - y) * this.scale;
  }
}
