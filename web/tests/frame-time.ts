// A benchmark: the page's time in script and wasm for one frame, among 1,000 bots.
//
// WebGL's draw calls are made to do nothing, so that a machine without a graphics card has a normal
// frame rate. The server and the bots yield to the browser, whose own clock measures the time.

import { setPriority } from "node:os";
import { startBots, startGateway, startServer, stopPrograms } from "./programs";
import { Tab, launch } from "./tab";

const ROUNDS = 5;
const ROUND_MS = 5000;
const NO_DRAWING = `for (const name of ["clear", "drawArrays", "drawElements", "drawElementsInstanced"])
  WebGL2RenderingContext.prototype[name] = () => {};`;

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

const browser = await launch();
// The programs that follow inherit it.
setPriority(19);
try {
  const server = await startServer("127.0.0.1");
  const link = await startGateway(server);
  startBots(server, 1000);
  for (const transport of ["webtransport", "websocket"]) {
    const tab = await Tab.open(browser, `${link}?name=Ann&transport=${transport}`, NO_DRAWING);
    await tab.captureMouse();
    await tab.shows("#crowd-size", /^\d{4}$/);
    await tab.run("mat_viewportscale 0.2");
    await tab.page.keyboard.down("ArrowLeft");
    await tab.page.mouse.down();
    await tab.page.waitForTimeout(2 * ROUND_MS);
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
