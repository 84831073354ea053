// The wasm client on a virtual clock, for `tests/page/prediction.rs`. Each line of input is one
// tick, and gets one line of output. Floats travel as their bits.

import { createInterface } from "node:readline";
import { EventKind, State } from "../src/client/client";
import type { Vector } from "../src/client/library";
import { LevelMap } from "../src/client/map";
import { wasmClient } from "./wasm";

interface Tick {
  now: number;
  datagrams: number[][];
  console?: string;
  command?: { angles: number[]; movement: number[]; buttons: number } | null;
}

const fromBits = (bits: number[]): Vector =>
  [...new Float32Array(Uint32Array.from(bits).buffer)] as Vector;
const toBits = (floats: number[]): number[] => [
  ...new Uint32Array(Float32Array.from(floats).buffer),
];

const client = await wasmClient();
client.connect();
for await (const line of createInterface({ input: process.stdin })) {
  const tick = JSON.parse(line) as Tick;
  for (const datagram of tick.datagrams) client.receive(tick.now, Uint8Array.from(datagram));
  for (let event = client.pollEvent(); event; event = client.pollEvent()) {
    const map = event.kind === EventKind.LevelLoading && LevelMap.builtin(client.library, "arena");
    if (map) client.predictOn(map);
  }
  if (tick.console) client.command(tick.console);
  if (tick.command) {
    const { angles, movement, buttons } = tick.command;
    client.input(tick.now, { angles: fromBits(angles), movement: fromBits(movement), buttons });
  }
  const datagrams: number[][] = [];
  client.transmit(tick.now, (datagram) => datagrams.push([...datagram]));
  const prediction = client.prediction();
  const bits =
    prediction && toBits([...prediction.origin, ...prediction.velocity, ...prediction.eye]);
  const isPlaying = client.status().state === State.Playing;
  console.log(JSON.stringify({ ...prediction, bits, datagrams, isPlaying }));
}
