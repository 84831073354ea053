// Everybody that the client knows of, on a plan of the level. North is up.

import type { Vector } from "../client/library";
import type { Pose } from "../client/pose";
import { byId, context2d } from "../dom";
import { RADIANS } from "../vectors";
import type { Looks } from "../view/crowd";
import { playerColour } from "../view/palette";

/** A plan needs no detail, and a large level has far more triangles. */
const MAX_TRIANGLES = 20_000;

export class Minimap {
  private readonly canvas = byId("minimap", HTMLCanvasElement);
  private readonly context = context2d(this.canvas);
  private readonly plan = this.canvas.cloneNode() as HTMLCanvasElement;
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
    const context = context2d(this.plan);
    context.clearRect(0, 0, this.plan.width, this.plan.height);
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
  }

  update(poses: readonly Pose[], looks: Looks, [x, y]: Vector, yaw: number): void {
    const { context, canvas } = this;
    context.clearRect(0, 0, canvas.width, canvas.height);
    context.drawImage(this.plan, 0, 0);
    // One path for each colour: a change of colour costs far more than a dot.
    const dots = new Map<string, Path2D>();
    for (const pose of poses) {
      if (!pose.isOtherPlayer || looks.isDead(pose)) continue;
      const { css } = playerColour(looks.colourOf(pose));
      const path = dots.get(css) ?? new Path2D();
      path.rect(Math.round(this.column(pose.x)) - 1, Math.round(this.row(pose.y)) - 1, 2, 2);
      dots.set(css, path);
    }
    for (const [css, path] of dots) {
      context.fillStyle = css;
      context.fill(path);
    }
    context.save();
    context.translate(this.column(x), this.row(y));
    context.rotate(-yaw * RADIANS);
    const arrow = new Path2D("M9 0L-6 6L-3 0L-6 -6Z");
    Object.assign(context, { fillStyle: "#fff", strokeStyle: "#000", lineWidth: 3 }).stroke(arrow);
    context.fill(arrow);
    context.restore();
  }

  private column(x: number): number {
    return (x - this.left) * this.scale;
  }

  private row(y: number): number {
    return (this.top - y) * this.scale;
  }
}
