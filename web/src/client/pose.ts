export const POSE_BYTES = 44;

export enum Kind {
  Viewer,
  Player,
  Distant,
  Entity,
}

/** An `HwPose`. The objects are used again in each frame, so keep none. */
export class Pose {
  x = 0;
  y = 0;
  z = 0;
  pitch = 0;
  yaw = 0;
  opacity = 0;
  userId = 0;
  health = 0;
  index = 0;
  serial = 0;
  kind = Kind.Entity;
  tag = 0;
  isOnGround = false;
  isDucking = false;

  read(view: DataView, at: number): void {
    this.x = view.getFloat32(at, true);
    this.y = view.getFloat32(at + 4, true);
    this.z = view.getFloat32(at + 8, true);
    this.pitch = view.getFloat32(at + 12, true);
    this.yaw = view.getFloat32(at + 16, true);
    this.opacity = view.getFloat32(at + 24, true);
    this.userId = view.getUint32(at + 28, true);
    this.health = view.getInt32(at + 32, true);
    this.index = view.getUint16(at + 36, true);
    this.serial = view.getUint16(at + 38, true);
    this.kind = view.getUint8(at + 40);
    this.tag = view.getUint8(at + 41);
    const flags = view.getUint16(at + 42, true);
    this.isOnGround = (flags & 1) !== 0;
    this.isDucking = (flags & 2) !== 0;
  }

  get isOtherPlayer(): boolean {
    return this.kind === Kind.Player || this.kind === Kind.Distant;
  }

  get eyeHeight(): number {
    return this.isDucking ? 28 : 64;
  }
}

/** Reads an array of `HwPose` into `poses`, and returns that. */
export function readPoses(bytes: ArrayBuffer, poses: Pose[] = []): Pose[] {
  const [view, count] = [new DataView(bytes), bytes.byteLength / POSE_BYTES];
  poses.length = Math.min(poses.length, count);
  for (let at = 0; at < count; at++) (poses[at] ??= new Pose()).read(view, at * POSE_BYTES);
  return poses;
}
