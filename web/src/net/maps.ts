// Finds the map that the server plays: a built-in one, or the gateway's file.

import type { Client } from "../client/client";
import { LevelMap } from "../client/map";

/** The most that the client loads. */
const MAX_FILE_BYTES = 512 << 20;
const MAX_STALL_MS = 15_000;
const TRIES = 3;

/**
 * Returns a map that `client` now predicts on, with its file if it has one, or throws an error that says why there is none.
 * `progress` gets the share that has been fetched.
 */
export async function findMap(
  client: Client,
  name: string,
  {
    base,
    signal,
    progress,
  }: { base: string; signal: AbortSignal; progress: (share: number) => void },
): Promise<{ map: LevelMap; file?: Uint8Array }> {
  // A server's file may have the name of a built-in map.
  const builtin = LevelMap.builtin(client.library, name);
  if (builtin && client.predictOn(builtin)) return { map: builtin };
  builtin?.free();

  const url = new URL(`maps/${encodeURIComponent(name)}`, base);
  let file: Uint8Array | undefined;
  for (let tries = 0; tries < TRIES && !file; tries++) {
    file = await download(url, signal, progress);
    signal.throwIfAborted();
  }
  if (!file) throw new Error("Its download was cut off.");

  const map = LevelMap.load(client.library, name, file);
  if (client.predictOn(map)) return { map, file };
  map.free();
  throw new Error("The gateway's copy differs from the server's.");
}

/** Gives nothing if the connection fails or stalls. */
async function download(
  url: URL,
  cancelled: AbortSignal,
  progress: (share: number) => void,
): Promise<Uint8Array | undefined> {
  const stalled = new AbortController();
  const watch = (): ReturnType<typeof setTimeout> =>
    setTimeout(() => stalled.abort(), MAX_STALL_MS);
  let [timer, received] = [watch(), 0];
  const response = await fetch(url, { signal: AbortSignal.any([cancelled, stalled.signal]) }).catch(
    () => undefined,
  );
  if (!response) return undefined;
  if (!response.ok || !response.body) throw new Error("The gateway does not have it.");
  const size = Number(response.headers.get("Content-Length"));
  if (size > MAX_FILE_BYTES) throw new Error("It is too large.");
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, output) {
      clearTimeout(timer);
      [timer, received] = [watch(), received + chunk.length];
      progress(received / Math.max(size, received));
      output.enqueue(chunk);
    },
  });
  const bytes = await new Response(response.body.pipeThrough(counter))
    .arrayBuffer()
    .catch(() => undefined);
  return bytes && new Uint8Array(bytes);
}
