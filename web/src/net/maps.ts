// Finds the map that the server plays: a built-in one, or the gateway's file.

import type { Client } from "../client/client";
import { LevelMap } from "../client/map";

/** The most that the client loads. */
const MAX_FILE_BYTES = 512 << 20;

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

  const response = await fetch(new URL(`maps/${encodeURIComponent(name)}`, base), { signal });
  if (!response.ok || !response.body) throw new Error("The gateway does not have it.");
  const size = Number(response.headers.get("Content-Length"));
  if (size > MAX_FILE_BYTES) throw new Error("It is too large.");
  let received = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, output) {
      received += chunk.length;
      progress(received / Math.max(size, received));
      output.enqueue(chunk);
    },
  });
  const file = new Uint8Array(await new Response(response.body.pipeThrough(counter)).arrayBuffer());
  signal.throwIfAborted();

  const map = LevelMap.load(client.library, name, file);
  if (client.predictOn(map)) return { map, file };
  map.free();
  throw new Error("The gateway's copy differs from the server's.");
}
