// The worker: the client, its session, and the page's requests.

import { Client, EventKind } from "../client/client";
import { Library, Refusal, type Vector } from "../client/library";
import { Stopwatch, seconds } from "../stopwatch";
import { FrameReader } from "./frames";
import type { Start, ToPage, ToWorker } from "./messages";
import { Session } from "./session";

/** Objects are dear to copy to the page, so most frames go without a report. */
const REPORT_SECONDS = 0.06;

type Handler = (message: ToWorker) => void;

function tell(message: ToPage, transfer: Transferable[] = []): void {
  postMessage(message, { transfer });
}

async function start({ module, base, transport, props }: Start): Promise<Handler> {
  const client = new Client(await Library.load(module, crypto));
  const [frames, network] = [new Stopwatch(), new Stopwatch()];
  const reader = new FrameReader(client, props);
  const relay = (message: ToPage): void => {
    if (message.type === "event" && message.event.kind === EventKind.LevelLoading) reader.forget();
    tell(message);
  };
  const session = new Session(client, { base, only: transport, tell: relay, stopwatch: network });
  let reportDue = 0;
  const sendFrame = (time: number, angles: Vector): void => {
    session.look(angles);
    const frame = reader.read(time);
    if (time >= reportDue) {
      reportDue = time + REPORT_SECONDS;
      frame.report = {
        status: client.status(),
        madeAt: seconds(),
        prediction: client.prediction(),
        camera: client.camera(),
        transport: session.transport,
        milliseconds: { frames: frames.milliseconds, network: network.milliseconds },
      };
    }
    tell({ type: "frame", frame }, [frame.poses]);
  };
  return (message) => {
    if (message.type === "frame") frames.time(() => sendFrame(message.time, message.angles));
    else if (message.type === "input") session.setInput(message.command);
    else if (message.type === "props")
      tell({ type: "props", lists: message.indices.map((it) => reader.listProps(it)) });
    else if (message.type === "command") client.command(message.text);
    else if (message.type === "set") client.set(message.name, message.value);
    else if (message.type === "join") session.join(message.settings);
    else if (message.type === "leave") session.leave();
  };
}

let ready: Promise<Handler> | undefined;
onmessage = ({ data }: MessageEvent<ToWorker>) => {
  if (data.type === "start") ready = start(data.start);
  ready
    ?.then((handle) => handle(data))
    .catch((error: unknown) => {
      const text = error instanceof Error ? error.message : String(error);
      tell({ type: error instanceof Refusal ? "print" : "fault", text });
    });
};
