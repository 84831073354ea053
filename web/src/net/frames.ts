// Reads from the client what the page needs for one frame.

import type { Client } from "../client/client";
import { Kind, type Pose, readPoses } from "../client/pose";
import type { EntityDetails, Frame, WantedProps } from "./messages";

/** A name is looked up again this often, since it may arrive late or change. */
const NAME_SECONDS = 0.5;

export class FrameReader {
  private readonly poses: Pose[] = [];
  /** By user id, of those in view. */
  private namesDue = new Map<number, number>();

  constructor(
    private readonly client: Client,
    private readonly wanted: WantedProps,
  ) {}

  read(time: number): Omit<Frame, "madeAt" | "transport" | "milliseconds"> {
    const { client } = this;
    const poses = client.poses(time);
    const [details, names] = [new Map<number, EntityDetails>(), new Map<number, string>()];
    const namesDue = new Map<number, number>();
    for (const { kind, index, userId } of readPoses(poses, this.poses)) {
      if (kind === Kind.Distant) break;
      details.set(index, this.detailsOf(index, kind));
      if (kind === Kind.Entity) continue;
      const due = this.namesDue.get(userId) ?? 0;
      const name = due <= time ? client.playerName(userId) : undefined;
      if (name !== undefined) names.set(userId, name);
      namesDue.set(userId, due <= time ? time + NAME_SECONDS : due);
    }
    this.namesDue = namesDue;
    return { poses, details, names, status: client.status(), prediction: client.prediction() };
  }

  private detailsOf(index: number, kind: Kind): EntityDetails {
    const { client } = this;
    const role = kind === Kind.Viewer ? "viewer" : "player";
    const className = kind === Kind.Entity ? (client.className(index) ?? "") : role;
    const details: EntityDetails = { className, numbers: {}, texts: {} };
    const { numbers = [], texts = [] } = this.wanted[className] ?? {};
    for (const name of numbers) details.numbers[name] = client.propNumbers(index, name);
    for (const name of texts) details.texts[name] = client.propText(index, name);
    return details;
  }
}
