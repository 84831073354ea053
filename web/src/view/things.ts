// The shapes of entities that are not players.

import { Group, MeshLambertMaterial } from "three";
import { Batch } from "./batch";
import { type Box, model } from "./shapes";

/** Of each shape. A game's quotas could put more in view, and those are not drawn. */
const MAX_COPIES = 1024;

function batchOf(boxes: Box[]): Batch {
  const material = new MeshLambertMaterial({ vertexColors: true, emissive: "#222" });
  return new Batch(model(boxes), material, MAX_COPIES);
}

export class Things extends Group {
  readonly rockets = batchOf([
    { size: [20, 5, 5], at: [0, 0, 0], colour: "#f3f1ec" },
    { size: [5, 4, 4], at: [12, 0, 0], colour: "#ff4d4d" },
    { size: [5, 12, 1], at: [-8, 0, 0], colour: "#ff4d4d" },
    { size: [5, 1, 12], at: [-8, 0, 0], colour: "#ff4d4d" },
  ]);
  readonly healthKits = batchOf([
    { size: [9, 28, 9], at: [0, 0, 0], colour: "#3dff8b" },
    { size: [9, 9, 28], at: [0, 0, 0], colour: "#3dff8b" },
  ]);
  /** For a class that the page does not know. */
  readonly crates = batchOf([
    { size: [24, 24, 24], at: [0, 0, 12], colour: "#ffd92e" },
    { size: [25, 25, 6], at: [0, 0, 12], colour: "#39415a" },
  ]);

  constructor() {
    super();
    this.add(this.rockets, this.healthKits, this.crates);
  }

  begin(): void {
    for (const batch of [this.rockets, this.healthKits, this.crates]) batch.begin();
  }
}
