// The page's end of the worker.

import type { Vector } from "../client/library";
import type { Report, Start, ToPage, ToWorker } from "./messages";

export class Remote {
  /** The latest that the worker has sent. */
  report?: Report;
  private readonly worker = new Worker(new URL("./worker.ts", import.meta.url), { type: "module" });
  private awaitsFrame = false;

  constructor(start: Start, handle: (message: ToPage) => void) {
    this.worker.onmessage = ({ data }: MessageEvent<ToPage>) => {
      if (data.type === "frame") {
        this.report = data.frame.report ?? this.report;
        this.awaitsFrame = false;
      }
      handle(data);
    };
    this.worker.onerror = ({ message }) =>
      handle({ type: "fault", text: message || "Its worker did not load." });
    this.send({ type: "start", start });
  }

  send(message: ToWorker): void {
    this.worker.postMessage(message);
  }

  /**
   * Asks for the world as it is to be drawn at `time`, unless an earlier request is unanswered.
   * `angles` are where the player looks, which rides along because it changes in most frames.
   */
  requestFrame(time: number, angles: Vector): void {
    if (!this.awaitsFrame) this.send({ type: "frame", time, angles });
    this.awaitsFrame = true;
  }
}
