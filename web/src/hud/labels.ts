// Names over the nearest players, and classes over entities that have only a plain shape.

import type { Vector } from "../client/library";
import type { LevelMap } from "../client/map";
import { Kind, type Pose } from "../client/pose";
import { byId, make, setText } from "../dom";
import { distance } from "../vectors";
import type { View } from "../view/view";

const MAX_LABELS = 10;
/** Labels closer than this on the screen would cover each other. In pixels. */
const [CLEAR_WIDTH, CLEAR_HEIGHT] = [80, 18];

function above(pose: Pose): Vector {
  return [pose.x, pose.y, pose.z + (pose.kind === Kind.Entity ? 30 : pose.eyeHeight + 12)];
}

export class Labels {
  private readonly elements = Array.from({ length: MAX_LABELS }, () => make("bdi"));
  /** By entity index. */
  private readonly shown = new Map<number, { serial: number; element: HTMLElement }>();

  constructor(private readonly view: View) {
    byId("labels").append(...this.elements);
  }

  /** Picks those that are near the eye or the crosshair, and not behind a wall. */
  choose(labels: { pose: Pose; text?: string }[], eye: Vector, map?: LevelMap): void {
    const candidates = labels.flatMap(({ pose, text }) => {
      const place = text ? this.view.project(above(pose)) : undefined;
      if (!text || !place) return [];
      const rank = distance(eye, above(pose)) * (0.025 + Math.abs(place.x / innerWidth - 0.5));
      return [{ pose, text, rank, ...place }];
    });
    const chosen: typeof candidates = [];
    this.shown.clear();
    for (const candidate of candidates.sort((a, b) => a.rank - b.rank)) {
      const { pose, text, x, y } = candidate;
      const element = this.elements[chosen.length];
      if (!element) break;
      const isCovered = chosen.some(
        (it) => Math.abs(it.x - x) < CLEAR_WIDTH && Math.abs(it.y - y) < CLEAR_HEIGHT,
      );
      if (isCovered || (map && map.trace(eye, above(pose)).fraction < 1)) continue;
      setText(element, text);
      this.shown.set(pose.index, { serial: pose.serial, element });
      chosen.push(candidate);
    }
    this.elements.forEach((element, number) => (element.hidden = number >= chosen.length));
  }

  /** Call it in each frame. */
  move(inView: readonly Pose[]): void {
    for (const pose of inView) {
      const label = this.shown.get(pose.index);
      const place = label?.serial === pose.serial && this.view.project(above(pose));
      if (place) label.element.style.transform = `translate(${place.x}px, ${place.y}px)`;
    }
  }
}
