// The game's coordinates: x and y are level and z is up. Angles are in degrees.

import type { Vector } from "./client/library";

export const RADIANS = Math.PI / 180;

/** Pitch is positive downward. */
export function direction(pitch: number, yaw: number): Vector {
  const level = Math.cos(pitch * RADIANS);
  return [
    level * Math.cos(yaw * RADIANS),
    level * Math.sin(yaw * RADIANS),
    -Math.sin(pitch * RADIANS),
  ];
}

export function along(start: Vector, way: Vector, times: number): Vector {
  return [start[0] + way[0] * times, start[1] + way[1] * times, start[2] + way[2] * times];
}

export function between(from: Vector, to: Vector): Vector {
  return along(to, from, -1);
}

export function distance(from: Vector, to: Vector): number {
  return Math.hypot(...between(from, to));
}
