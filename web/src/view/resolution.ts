// Draws fewer pixels where the frames come slowly.

import type { WebGLRenderer } from "three";

const LEAST = 0.35;
/** More is hard to see, and costs with its square. */
const MOST = 1.5;
const STEP = 1.25;
/** Seconds between frames. A screen that saves power shows 30 a second however little is drawn. */
const [SLOW, FAST] = [1 / 24, 1 / 55];
/** The trend must last this many seconds and frames. */
const [FALL_AFTER, RISE_AFTER, MIN_FRAMES] = [0.5, 5, 3];

export class Resolution {
  private scale = Math.min(devicePixelRatio, MOST);
  private isChosen = false;
  private trend = { way: 0, seconds: 0, frames: 0 };

  constructor(private readonly renderer: WebGLRenderer) {
    renderer.setPixelRatio(this.scale);
  }

  /** 0 leaves it to the frame rate. */
  choose(scale: number): void {
    this.isChosen = scale > 0;
    if (this.isChosen) this.use(scale);
  }

  /** Call it before drawing, with the time since the last frame. */
  adapt(elapsed: number): void {
    const way = Number(elapsed < FAST) - Number(elapsed > SLOW);
    if (way !== this.trend.way) this.trend = { way, seconds: 0, frames: 0 };
    this.trend.seconds += elapsed;
    this.trend.frames += 1;
    const hasLasted = this.trend.seconds > (way < 0 ? FALL_AFTER : RISE_AFTER);
    if (this.isChosen || !hasLasted || this.trend.frames < MIN_FRAMES) return;
    this.trend = { way, seconds: 0, frames: 0 };
    const factor = way < 0 ? Math.min(1 / STEP, Math.sqrt(SLOW / elapsed)) : STEP ** way;
    this.use(Math.max(LEAST, Math.min(this.scale * factor, devicePixelRatio, MOST)));
  }

  private use(scale: number): void {
    if (scale !== this.scale) this.renderer.setPixelRatio((this.scale = scale));
  }
}
