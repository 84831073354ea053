export const POSE_BYTES = 44;

export enum Kind {
  Viewer,
  Player,
  Distant,
  Entity,
}

/** An array of `HwPose`, read in place. */
export class Poses {
  view = new DataView<ArrayBuffer>(new ArrayBuffer(0));
  /** They stand for places in the array, and so for other players after the next `set`. */
  readonly list: Pose[] = [];

  set(bytes: ArrayBuffer): void {
    const [{ list }, count] = [this, bytes.byteLength / POSE_BYTES];
    this.view = new DataView(bytes);
    while (list.length < count) list.push(new Pose(this, list.length * POSE_BYTES));
    list.length = count;
  }
}

export class Pose {
  constructor(
    private readonly array: Poses,
    private readonly at: number,
  ) {}

  get x(): number {
    return this.array.view.getFloat32(this.at, true);
  }

  get y(): number {
    return this.array.view.getFloat32(this.at + 4, true);
  }

  get z(): number {
    return this.array.view.getFloat32(this.at + 8, true);
  }

  get pitch(): number {
    return this.array.view.getFloat32(this.at + 12, true);
  }

  get yaw(): number {
    return this.array.view.getFloat32(this.at + 16, true);
  }

  get roll(): number {
    return this.array.view.getFloat32(this.at + 20, true);
  }

  get opacity(): number {
    return this.array.view.getFloat32(this.at + 24, true);
  }

  get userId(): number {
    return this.array.view.getUint32(this.at + 28, true);
  }

  get health(): number {
    return this.array.view.getInt32(this.at + 32, true);
  }

  get index(): number {
    return this.array.view.getUint16(this.at + 36, true);
  }

  get serial(): number {
    return this.array.view.getUint16(this.at + 38, true);
  }

  get kind(): Kind {
    return this.array.view.getUint8(this.at + 40);
  }

  get tag(): number {
    return this.array.view.getUint8(this.at + 41);
  }

  get isOnGround(): boolean {
    return (this.array.view.getUint8(this.at + 42) & 1) !== 0;
  }

  get isDucking(): boolean {
    return (this.array.view.getUint8(this.at + 42) & 2) !== 0;
  }

  get isOtherPlayer(): boolean {
    return this.kind === Kind.Player || this.kind === Kind.Distant;
  }

  get eyeHeight(): number {
    return this.isDucking ? 28 : 64;
  }
}
