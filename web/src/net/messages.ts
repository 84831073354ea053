// What passes between the page and its worker. The worker owns the connection, so neither a slow
// frame nor a hidden tab delays a tick.

import type { Camera, ClientEvent, Command, Prediction, Status } from "../client/client";
import type { Vector } from "../client/library";
import type { Transport } from "./link";

export type Stage =
  | { state: "menu" }
  | { state: "connecting"; step: string; progress: number }
  | { state: "playing" }
  | { state: "disconnected"; reason: string; retryIn?: number };

/** A built-in map has no file. `problem` says why there is no map at all. */
export type LevelSource = { name: string; file?: Uint8Array } | { problem: string };

/** The props that frames carry, by class. `viewer` and `player` stand for those of any game. */
export type WantedProps = Partial<Record<string, Wanted>>;

interface Wanted {
  numbers: string[];
  texts?: string[];
  /** They are read about 20 times a second, and not just four. */
  isUrgent?: boolean;
}

export interface EntityDetails {
  className: string;
  numbers: Partial<Record<string, number[]>>;
  texts: Partial<Record<string, string>>;
  /** A solid entity's triangles. */
  shape?: Float32Array;
}

/** All of one entity's props, as names and values. */
export interface PropList {
  title: string;
  props: [name: string, value: string][];
}

/** The world at one moment. */
export interface Frame {
  /** An array of `HwPose`. */
  poses: ArrayBuffer;
  /** By entity index, those that are new or have changed. */
  details?: Map<number, EntityDetails>;
  /** By user id, those that are new or have changed. */
  names?: Map<number, string>;
  /** Only some frames have one. */
  report?: Report;
}

/** How the connection is doing. */
export interface Report {
  status: Status;
  /** When `status` was taken. */
  madeAt: number;
  prediction?: Prediction;
  /** A spectator's. */
  camera?: Camera;
  transport?: Transport;
  /** All the time that the worker has spent in script and wasm. */
  milliseconds: { frames: number; network: number };
}

/** One command, and where it has put the player. */
export interface Tick {
  /** When it was due. */
  time: number;
  interval: number;
  buttons: number;
  eye?: Vector;
  speed: number;
}

export interface Start {
  module: WebAssembly.Module;
  /** The page's address, which is not the worker's. */
  base: string;
  /** The one that the player has asked for, if any. */
  transport?: Transport;
  props: WantedProps;
}

export type ToWorker =
  | { type: "start"; start: Start }
  | { type: "join"; settings?: Record<string, string> }
  | { type: "leave" }
  | { type: "set"; name: string; value: string }
  | { type: "command"; text: string }
  | { type: "input"; command: Command }
  | { type: "props"; indices: number[] }
  | { type: "frame"; time: number; angles: Vector };

export type ToPage =
  | { type: "stage"; stage: Stage }
  | { type: "level"; source: LevelSource }
  | { type: "event"; event: ClientEvent }
  | { type: "tick"; tick: Tick }
  | { type: "frame"; frame: Frame }
  | { type: "props"; lists: PropList[] }
  | { type: "serverKey"; key: string }
  | { type: "print" | "fault"; text: string };
