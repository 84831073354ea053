// The props of the player and of the nearest other entity, for a game that the page knows nothing of.

import type { Vector } from "../client/library";
import { Kind, type Pose } from "../client/pose";
import { byId, isolated, make } from "../dom";
import type { PropList } from "../net/messages";
import type { Remote } from "../net/remote";
import { distance } from "../vectors";

const INTERVAL = 0.2;

export class PropsPanel {
  readonly panel = byId("props");
  private due = 0;

  constructor(private readonly remote: Remote) {}

  /** Call it in each frame. The worker's answer is for `show`. */
  update(now: number, inView: readonly Pose[], eye: Vector): void {
    if (this.panel.hidden || now < this.due) return;
    this.due = now + INTERVAL;
    const away = ({ x, y, z }: Pose): number => distance(eye, [x, y, z]);
    const entities = inView
      .filter((it) => it.kind === Kind.Entity)
      .sort((a, b) => away(a) - away(b));
    const shown = [...inView.filter((it) => it.kind === Kind.Viewer), ...entities.slice(0, 1)];
    this.remote.send({ type: "props", indices: shown.map((it) => it.index) });
  }

  show(lists: PropList[]): void {
    const rows = ({ props }: PropList): HTMLElement[] =>
      props.flatMap(([name, value]) => [make("dt", isolated(name)), make("dd", isolated(value))]);
    this.panel.replaceChildren(
      ...lists.map((it) => make("section", make("b", isolated(it.title)), make("dl", ...rows(it)))),
    );
  }
}
