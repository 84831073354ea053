// Puts the page together.

import wasmUrl from "./client/client.wasm?url";
import { Library } from "./client/library";
import { Commands } from "./commands";
import { DEATHMATCH_PROPS } from "./deathmatch";
import { byId } from "./dom";
import { Game } from "./game";
import { NetGraph } from "./hud/net-graph";
import { Prompts } from "./hud/prompts";
import { PropsPanel } from "./hud/props-panel";
import { identity, serverKey } from "./identity";
import { Input } from "./input";
import type { Stage, ToPage } from "./net/messages";
import { Remote } from "./net/remote";
import { showStage } from "./screens";
import { Sound } from "./sound";
import { Stopwatch, seconds } from "./stopwatch";
import { along, direction } from "./vectors";
import { View } from "./view/view";

/** After a longer pause, animations go on from where they were. */
const MAX_FRAME_SECONDS = 0.1;
const LOADING: Stage = { state: "connecting", step: "Loading the game…", progress: 0.05 };

const query = new URLSearchParams(location.search);
// After the #, so that it reaches no gateway and no log.
const ticket = new URLSearchParams(location.hash.slice(1)).get("ticket") ?? "";
const canvas = byId("view", HTMLCanvasElement);
const stopwatches = { frames: new Stopwatch(), messages: new Stopwatch() };
let hasFailed = false;
/** On a slow link the player may press Play before the game has loaded. */
let wantsToPlay = Boolean(query.get("name")) || query.has("spectate");
let wantsToWatch = query.has("spectate");

/** For what only loading the page again can mend. */
function fail(reason: string): void {
  if (hasFailed) return;
  hasFailed = true;
  dispatchEvent(new Event("fault"));
  showStage({ state: "disconnected", reason });
  byId("retry").onclick = byId("back").onclick = () => location.reload();
}

async function attempt<T>(work: () => T | Promise<T>, otherwise: string): Promise<T> {
  try {
    return await work();
  } catch (error) {
    fail(otherwise);
    throw error;
  }
}

function animate(game: Game, remote: Remote, netGraph: NetGraph, props: PropsPanel): void {
  const { view } = game;
  const play = (now: number, elapsed: number): void => {
    game.input.turnByKeys(elapsed);
    // The answer is for the next frame. Others are drawn in the past, so it is known already.
    remote.requestFrame(now + elapsed, game.input.angles);
    game.update(elapsed);
    props.update(now, game.inView, game.eye);
    const { status, madeAt = 0, transport = "" } = remote.report ?? {};
    if (status)
      netGraph.update({ time: madeAt, status, frames: stopwatches.frames.runs }, transport);
  };
  let last = seconds();
  const frame = (): void => {
    const now = seconds();
    const isPlaying = document.body.dataset.state === "playing";
    view.showActors(isPlaying);
    if (isPlaying) {
      stopwatches.frames.time(() => play(now, Math.min(now - last, MAX_FRAME_SECONDS)));
    } else {
      // Behind the menus, the camera circles the level.
      view.look(along([0, 0, 60], direction(14, 3 * now), -1500), 4, 3 * now);
    }
    view.resolution.adapt(now - last);
    view.draw();
    last = now;
    if (!hasFailed) requestAnimationFrame(frame);
  };
  requestAnimationFrame(frame);
}

/** The menu has a button to play and one to watch. */
function noteChoice(event: Event): void {
  if (event instanceof SubmitEvent) wantsToWatch = event.submitter?.id === "spectate";
}

function wireMenus(game: Game, remote: Remote, commands: Commands, typedName: string): void {
  const name = byId("name", HTMLInputElement);
  const leave = (): void => remote.send({ type: "leave" });
  const capture = (): void => {
    game.sound.enable();
    void game.input.capture();
    // Or Space would press the button again.
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
  };
  const join = (): void => {
    commands.set("name", name.value);
    const password = byId("password", HTMLInputElement).value;
    // A ticket names the server's key itself, with more authority than our memory has.
    remote.send({
      type: "join",
      settings: {
        password,
        ticket,
        server_key: ticket ? "" : serverKey.known(),
        cl_spectate: String(Number(wantsToWatch)),
      },
    });
  };
  byId("menu").onsubmit = byId("retry").onclick = (event: Event) => {
    event.preventDefault();
    noteChoice(event);
    join();
    if (wantsToWatch) game.sound.enable();
    else capture();
  };
  byId("forget").onclick = () => {
    serverKey.forget();
    join();
  };
  byId("resume").onclick = capture;
  commands.watch = () => {
    wantsToWatch = true;
    join();
  };
  byId("cancel").onclick = byId("back").onclick = byId("leave").onclick = leave;
  for (const ending of ["pagehide", "fault"]) addEventListener(ending, leave);

  // A name in the link, or one that was typed while the game loaded, beats the remembered one.
  name.value = query.get("name") ?? (typedName || name.value);
  if (wantsToPlay) join();
  else name.focus();
}

async function start(): Promise<void> {
  const view = await attempt(
    () => new View(canvas),
    "This browser has no WebGL 2, which the game needs.",
  );
  const module = await attempt(
    () => WebAssembly.compileStreaming(fetch(wasmUrl)),
    "The game could not be loaded. It needs a browser with WebAssembly.",
  );
  const library = await Library.load(module, crypto);
  const settings = await identity(library);
  const input = new Input(canvas, (command) => remote.send({ type: "input", command }));
  const print = (text?: string): void => {
    if (text) prompts.print(text);
  };
  const keepServerKey = (key: string): void => {
    // Whoever wrote the link has chosen that key.
    if (ticket) return;
    serverKey.keep(key);
    // For the connections that the worker makes by itself.
    remote.send({ type: "set", name: "server_key", value: serverKey.known() });
  };
  const handle = (message: ToPage): void => {
    if (hasFailed) return;
    if (message.type === "frame") game.handleFrame(message.frame);
    else if (message.type === "tick") game.handleTick(message.tick);
    else if (message.type === "event") print(game.handleEvent(message.event));
    else if (message.type === "stage") showStage(message.stage);
    else if (message.type === "level") game.setLevel(message.source);
    else if (message.type === "props") props.show(message.lists);
    else if (message.type === "serverKey") keepServerKey(message.key);
    else if (message.type === "print") print(message.text);
    else fail(`The game has met a fault: ${message.text}`);
  };
  const asked = query.get("transport")?.toLowerCase();
  const transport = (["webtransport", "websocket"] as const).find((it) => it === asked);
  const remote = new Remote(
    { module, base: location.href, transport, props: DEATHMATCH_PROPS },
    (message) => stopwatches.messages.time(() => handle(message)),
  );
  for (const [name, value] of Object.entries(settings)) remote.send({ type: "set", name, value });
  const game = new Game(library, view, input, new Sound());
  game.setLevel({ name: "arena" });

  const typedName = byId("name", HTMLInputElement).value;
  input.run = (line) => print(commands.run(line));
  const [prompts, netGraph, props] = [
    new Prompts(input.run),
    new NetGraph(),
    new PropsPanel(remote),
  ];
  const commands = new Commands({
    game,
    remote,
    netGraph,
    props,
    stopwatches,
    clear: () => prompts.clear(),
  });
  wireMenus(game, remote, commands, typedName);
  animate(game, remote, netGraph, props);
}

byId("menu").onsubmit = (event) => {
  event.preventDefault();
  noteChoice(event);
  wantsToPlay = true;
  showStage(LOADING);
};
byId("cancel").onclick = () => {
  wantsToPlay = false;
  showStage({ state: "menu" });
};
addEventListener("error", ({ error }) => {
  if (error instanceof Error) fail(`The game has met a fault: ${error.message}`);
});
if (wantsToPlay) showStage(LOADING);
await start();
