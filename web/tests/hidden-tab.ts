// A tab that is really hidden. Playwright keeps its pages visible, so this speaks to Chromium's
// debugging pipe itself.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Readable, Writable } from "node:stream";
import { eventually } from "./programs";
import { CHROMIUM, QUIET } from "./tab";

interface Answer {
  id?: number;
  result?: { targetId?: string; sessionId?: string; result?: { value?: unknown } };
}

export interface HiddenTab {
  evaluate: (expression: string) => Promise<unknown>;
  close: () => Promise<void>;
}

/** Waits until the page is playing, and then opens another in front of it. */
export async function openHiddenTab(url: string): Promise<HiddenTab> {
  const profile = mkdtempSync(join(tmpdir(), "headwater-"));
  const asRoot = process.getuid?.() === 0 ? ["--no-sandbox"] : [];
  const options = [
    "--headless",
    "--remote-debugging-pipe",
    "--enable-unsafe-swiftshader",
    "--window-size=400,400",
  ];
  const chromium = spawn(
    CHROMIUM,
    [...options, ...QUIET, ...asRoot, `--user-data-dir=${profile}`],
    {
      stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"],
    },
  );
  let [received, lastId] = ["", 0];
  (chromium.stdio[4] as Readable).on("data", (chunk) => (received += String(chunk)));
  const ask = async (
    method: string,
    params: object,
    sessionId?: string,
  ): Promise<Answer["result"]> => {
    const id = ++lastId;
    (chromium.stdio[3] as Writable).write(`${JSON.stringify({ id, method, params, sessionId })}\0`);
    const answers = (): Answer[] =>
      received
        .split("\0")
        .slice(0, -1)
        .map((it) => JSON.parse(it) as Answer);
    return (await eventually(method, () => answers().find((answer) => answer.id === id))).result;
  };

  const targetId = (await ask("Target.createTarget", { url }))?.targetId;
  const sessionId = (await ask("Target.attachToTarget", { targetId, flatten: true }))?.sessionId;
  const evaluate = async (expression: string): Promise<unknown> =>
    (await ask("Runtime.evaluate", { expression }, sessionId))?.result?.value;
  const close = async (): Promise<void> => {
    await Promise.all([once(chromium, "exit"), ask("Browser.close", {})]);
    rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
  };
  try {
    await eventually("it plays", () => evaluate("document.body?.dataset.state === 'playing'"));
    await ask("Target.createTarget", { url: "about:blank" });
    await eventually("it is hidden", () => evaluate("document.hidden"));
  } catch (error) {
    await close();
    throw error;
  }
  return { evaluate, close };
}
