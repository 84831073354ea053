// One bar of incoming bytes for each sample, red if a packet was lost in it.

import type { Status } from "../client/client";
import { byId, context2d, setText } from "../dom";

const BAR_PIXELS = 4;
const INTERVAL = 0.25;

interface Sample {
  time: number;
  status: Status;
  frames: number;
}

export class NetGraph {
  readonly panel = byId("net");
  private readonly canvas = byId("net-graph", HTMLCanvasElement);
  private readonly context = context2d(this.canvas);
  private readonly text = byId("net-text");
  private samples: Sample[] = [];

  update(sample: Sample, transport: string): void {
    if (sample.time - (this.samples.at(-1)?.time ?? 0) < INTERVAL || this.panel.hidden) return;
    const { canvas, context } = this;
    // Another connection counts from zero.
    const isOlder = ({ status }: Sample): boolean => status.snapshots <= sample.status.snapshots;
    const samples = [...this.samples.filter(isOlder), sample].slice(-canvas.width / BAR_PIXELS - 1);
    this.samples = samples;

    const bars = samples.slice(1).map((after, number) => change(samples[number] ?? after, after));
    const most = Math.max(...bars.map(({ bytes }) => bytes), 1) * 1.3;
    context.clearRect(0, 0, canvas.width, canvas.height);
    bars.forEach(({ bytes, lost }, number) => {
      const height = Math.max((bytes / most) * canvas.height, 2);
      const left = canvas.width - (bars.length - number) * BAR_PIXELS;
      context.fillStyle = lost > 0 || bytes === 0 ? "#ff5d5d" : "#5fe39a";
      context.fillRect(left, canvas.height - height, BAR_PIXELS - 1, height);
    });

    const { bytes, snapshots, frames } = change(samples.at(-5) ?? samples[0] ?? sample, sample);
    const { ping, loss } = sample.status;
    setText(
      this.text,
      `${(ping * 1000).toFixed(0)} ms · ${(loss * 100).toFixed(0)}% loss · ${(bytes / 1000).toFixed(0)} kB/s\n` +
        `${snapshots.toFixed(0)} Hz · ${frames.toFixed(0)} fps · ${transport}`,
    );
  }
}

/** All but `lost` are for each second. */
function change(
  before: Sample,
  after: Sample,
): Record<"bytes" | "snapshots" | "frames" | "lost", number> {
  const span = Math.max(after.time - before.time, 1e-3);
  return {
    bytes: (after.status.bytesReceived - before.status.bytesReceived) / span,
    snapshots: (after.status.snapshots - before.status.snapshots) / span,
    frames: (after.frames - before.frames) / span,
    lost: after.status.packetsLost - before.status.packetsLost,
  };
}
