// Names over the nearest players, and classes over entities that have only a plain shape.

import type { Vector } from "../client/library";
import type { LevelMap } from "../client/map";
import { byId, make, setText } from "../dom";
import { distance } from "../vectors";
import type { View } from "../view/view";

const MAX_LABELS = 10;
/** Labels closer than this on the screen would cover each other. In pixels. */
const [CLEAR_WIDTH, CLEAR_HEIGHT] = [80, 18];

export interface Label {
  at: Vector;
  text: string | undefined;
}

export class Labels {
  private readonly elements = Array.from({ length: MAX_LABELS }, () => make("bdi"));

  constructor(private readonly view: View) {
    byId("labels").append(...this.elements);
  }

  /** Shows those that are near the eye or the crosshair, and not behind a wall. */
  update(labels: Label[], eye: Vector, map?: LevelMap): void {
    const candidates = labels.flatMap((label) => {
      const place = this.view.project(label.at);
      if (!place) return [];
      const rank = distance(eye, label.at) * (0.05 + Math.abs(place[0]));
      const [x, y] = [((place[0] + 1) * innerWidth) / 2, ((place[1] + 1) * innerHeight) / 2];
      return [{ label, rank, x, y }];
    });
    const shown: typeof candidates = [];
    for (const candidate of candidates.sort((a, b) => a.rank - b.rank)) {
      const { label, x, y } = candidate;
      const element = this.elements[shown.length];
      if (!element) break;
      const isCovered = shown.some(
        (other) => Math.abs(other.x - x) < CLEAR_WIDTH && Math.abs(other.y - y) < CLEAR_HEIGHT,
      );
      const text = isCovered || (map && map.trace(eye, label.at).fraction < 1) ? "" : label.text;
      if (!text) continue;
      setText(element, text);
      element.style.transform = `translate(${Math.round(x)}px, ${Math.round(y)}px)`;
      shown.push(candidate);
    }
    this.elements.forEach((element, number) => (element.hidden = number >= shown.length));
  }
}
