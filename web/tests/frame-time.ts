// A benchmark: the page's time in script and wasm for one frame, among 1,000 bots.
//
// The picture is hidden and its WebGL context given up, so that nothing is drawn and a machine
// without a graphics card has a normal frame rate. The server and the bots yield to the browser.

import { execFileSync } from "node:child_process";
import { startBots, startGateway, startServer, stopPrograms } from "./programs";
import { Tab, launch } from "./tab";

const ROUNDS = 5;
const ROUND_MS = 3000;
const STOP_DRAWING = `
  document.getElementById("view").getContext("webgl2").getExtension("WEBGL_lose_context").loseContext();
  for (const id of ["view", "hud"]) document.getElementById(id).style.visibility = "hidden";`;

/** Snapshots and frames so far, and the milliseconds of the page, of poses and of the network. */
async function totals(tab: Tab): Promise<number[]> {
  const status = await tab.run("net_status");
  return (
    /(\d+) snapshots.*for (\d+) frames: (\d+) ms\D+(\d+) ms\D+(\d+) ms/s
      .exec(status)
      ?.slice(1)
      .map(Number) ?? []
  );
}

/** Programs that are started from now on inherit it. */
function schedule(policy: string): void {
  execFileSync("chrt", [policy, "--all-tasks", "--pid", "0", String(process.pid)]);
}

// A thread that wakes does not then interrupt another, whose clock would count the wait.
schedule("--batch");
const browser = await launch();
schedule("--idle");
try {
  const server = await startServer("127.0.0.1");
  const link = await startGateway(server);
  // They play as always. What they are sent makes no difference to the page, and costs CPU.
  startBots(server, 1000, "--updaterate 10");
  for (const transport of ["webtransport", "websocket"]) {
    const tab = await Tab.open(browser, `${link}?name=Ann&transport=${transport}`);
    await tab.captureMouse();
    await tab.shows("#crowd-size", /^\d{4}$/);
    await tab.page.evaluate(STOP_DRAWING);
    await tab.page.keyboard.down("ArrowLeft");
    await tab.page.mouse.down();
    await tab.page.waitForTimeout(3 * ROUND_MS);
    const rounds: number[][] = [];
    for (let round = 0; round < ROUNDS; round++) {
      const [before, start] = [await totals(tab), performance.now()];
      await tab.page.waitForTimeout(ROUND_MS);
      const changes = (await totals(tab)).map((total, at) => total - (before[at] ?? NaN));
      const [snapshots = NaN, frames = NaN, ...times] = changes;
      const [span, sum] = [(performance.now() - start) / 1000, times.reduce((a, b) => a + b)];
      rounds.push([
        snapshots / span,
        frames / span,
        ...[...times, sum].map((time) => time / frames),
      ]);
    }
    const names = ["snapshots/s", "frames/s", "page ms", "poses ms", "network ms", "in all"];
    const median = (at: number): number =>
      rounds.map((row) => row[at] ?? NaN).sort((a, b) => a - b)[ROUNDS >> 1] ?? NaN;
    console.log(
      `${transport}: ${names.map((name, at) => `${name} ${median(at).toFixed(2)}`).join(", ")}`,
    );
    await tab.page.close();
  }
} finally {
  await browser.close();
  await stopPrograms();
}
