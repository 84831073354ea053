// Reads from the client what the page needs for one frame. Copying objects to the page is dear, so
// only those that have changed are sent.

import type { Client } from "../client/client";
import { Kind, type Pose, Poses } from "../client/pose";
import type { EntityDetails, Frame, PropList, WantedProps } from "./messages";

/** For names, and props that are not urgent. */
const REFRESH_SECONDS = 0.25;
const URGENT_SECONDS = 0.04;

/** What the page has been told of the holder of an entity index. */
interface Known {
  serial: number;
  details: EntityDetails;
  name?: string;
  due: number;
}

export class FrameReader {
  private readonly poses = new Poses();
  private urgentDue = 0;
  private readonly known = new Map<number, Known>();

  constructor(
    private readonly client: Client,
    private readonly wanted: WantedProps,
  ) {}

  /** Indices and serials start again in each level. */
  forget(): void {
    this.known.clear();
  }

  read(time: number): Frame {
    const { client } = this;
    const frame: Frame = { poses: client.poses(time) };
    const isUrgentDue = this.urgentDue <= time;
    if (isUrgentDue) this.urgentDue = time + URGENT_SECONDS;
    this.poses.set(frame.poses);
    for (const pose of this.poses.list) {
      if (pose.kind === Kind.Distant) break;
      let known = this.known.get(pose.index);
      const isNew = known?.serial !== pose.serial;
      if (!known || isNew) this.known.set(pose.index, (known = this.meet(pose)));
      const isDue = known.due <= time;
      if (!isDue && !isUrgentDue) continue;
      const hasNewShape =
        isDue && pose.kind === Kind.Entity && this.readShape(pose.index, known.details);
      if (this.readProps(pose.index, known.details, isDue) || isNew || hasNewShape)
        (frame.details ??= new Map()).set(pose.index, known.details);
      if (!isDue) continue;
      known.due = time + REFRESH_SECONDS;
      const name = pose.kind === Kind.Entity ? undefined : client.playerName(pose.userId);
      if (name !== undefined && name !== known.name)
        (frame.names ??= new Map()).set(pose.userId, (known.name = name));
    }
    return frame;
  }

  listProps(index: number): PropList {
    const { client } = this;
    const numbers = (name: string): string =>
      client
        .propNumbers(index, name)
        .map((it) => String(Number(it.toFixed(2))))
        .join(" ");
    // A vector comes with its height.
    const names = client
      .propNames(index)
      .filter((name, at, all) => name !== `${all[at - 1] ?? ""}[2]`);
    return {
      title: `${index} ${client.className(index) ?? ""}`,
      props: names.map((name) => [name, client.propText(index, name) ?? numbers(name)]),
    };
  }

  /** An entity keeps the first shape that it has. Returns whether it has just got it. */
  private readShape(index: number, details: EntityDetails): boolean {
    const shape = details.shape ? undefined : this.client.solidTriangles(index);
    if (!shape?.length) return false;
    details.shape = shape;
    return true;
  }

  private meet({ kind, index, serial }: Pose): Known {
    const role = kind === Kind.Viewer ? "viewer" : "player";
    const className = kind === Kind.Entity ? (this.client.className(index) ?? "") : role;
    return { serial, details: { className, numbers: {}, texts: {} }, due: 0 };
  }

  /** Returns whether any has changed. */
  private readProps(index: number, details: EntityDetails, isDue: boolean): boolean {
    const wanted = this.wanted[details.className];
    if (!wanted || !(isDue || wanted.isUrgent)) return false;
    let hasChanged = false;
    for (const name of wanted.numbers) {
      const numbers = this.client.propNumbers(index, name);
      hasChanged ||= numbers.some((number, at) => number !== details.numbers[name]?.[at]);
      details.numbers[name] = numbers;
    }
    for (const name of wanted.texts ?? []) {
      const text = this.client.propText(index, name);
      hasChanged ||= text !== details.texts[name];
      details.texts[name] = text;
    }
    return hasChanged;
  }
}
