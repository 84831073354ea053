// The player's key, and the key of the server, as this browser keeps them.

import { Client, Text } from "./client/client";
import { type Library, Refusal } from "./client/library";
import { recall, remember } from "./storage";

const MAX_INSTANCES = 256;
/** The names of the stored values end in the version of their form. */
const [SECRET_KEY, SERVER_KEY] = ["secret_key.1", "server_key.1"];

/** Makes the key at the first visit, or if the stored one is damaged. */
function secretKey(library: Library): string {
  const client = new Client(library);
  try {
    client.set("secret_key", recall(SECRET_KEY) ?? "");
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    remember(SECRET_KEY, client.text(Text.SecretKey));
  }
  return client.text(Text.SecretKey);
}

/** Resolves to whether the lock was free. It is then held until the tab goes. */
function hold(name: string): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const forever = new Promise(() => undefined);
    navigator.locks
      .request(name, { ifAvailable: true }, (lock) => {
        resolve(lock !== null);
        return lock && forever;
      })
      .catch(reject);
  });
}

/** The lowest number that no other tab has, so that a reloaded one replaces its own ghost. */
async function takeInstance(): Promise<number> {
  for (let instance = 0; instance < MAX_INSTANCES; instance++) {
    if (await hold(`headwater.instance.${instance}`)) return instance;
  }
  throw new Error("No instance number is free.");
}

/** A page on plain HTTP has no locks. Its tabs take numbers in turn, and each keeps its own over a reload. */
function nextInstance(): number {
  const [navigation] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
  const kept: unknown = navigation?.type === "reload" ? history.state : undefined;
  const instance =
    typeof kept === "number" ? kept : (Number(recall("instance") ?? 0) + 1) % MAX_INSTANCES || 0;
  if (instance !== kept) remember("instance", String(instance));
  history.replaceState(instance, "");
  return instance;
}

/** The client's settings that say who the player is. */
export async function identity(library: Library): Promise<Record<string, string>> {
  return {
    secret_key: secretKey(library),
    instance: String(await takeInstance().catch(nextInstance)),
  };
}

/** A page has one server. On loopback, servers come and go. */
export const serverKey = {
  known: (): string => recall(SERVER_KEY) ?? "",
  forget: (): void => remember(SERVER_KEY, ""),
  keep(key: string): void {
    if (!/^(localhost|127(\.\d+){3}|\[::1\])$/.test(location.hostname)) remember(SERVER_KEY, key);
  },
};
