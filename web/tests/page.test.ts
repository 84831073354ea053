// The page in a real browser. `tests/page` runs this in a network namespace whose MTU is 1,280,
// with a map `yard` in the game directory HEADWATER_GAME.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { createSocket } from "node:dgram";
import { after, afterEach, test } from "node:test";
import { Button, type Command, EventKind, State } from "../src/client/client";
import { seconds } from "../src/stopwatch";
import { openHiddenTab } from "./hidden-tab";
import {
  type Server,
  eventually,
  startBots,
  startGateway,
  startServer,
  stopPrograms,
} from "./programs";
import { Tab, launch } from "./tab";
import { wasmClient } from "./wasm";

/** The server and the gateway talk on this address, so 127.0.0.1 is the browser's alone. */
const IP = "198.18.0.1";
const GAME = process.env.HEADWATER_GAME ?? "";
const MARKUP = '<img src=x onerror="x()"> & ; // ü';
const VICTIM = "<b>Bob</b>";

const browser = await launch();
const cleanUps: (() => unknown)[] = [];
after(() => browser.close());
afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0)) await cleanUp();
  await Promise.all(browser.contexts().map((context) => context.close()));
  await stopPrograms();
});

interface Player {
  command: Command;
  /** Lines of chat, and the names of game events. */
  heard: string[];
}

/** A player on plain UDP, who keeps typing `place`. */
async function startPlayer({ ip, port }: Server, name: string, place: string): Promise<Player> {
  const [client, socket] = [await wasmClient(), createSocket("udp4")];
  const player: Player = {
    command: { angles: [0, 0, 0], movement: [0, 0, 0], buttons: 0 },
    heard: [],
  };
  client.set("name", name);
  client.connect();
  socket.on("message", (datagram) => client.receive(seconds(), datagram));
  const timer = setInterval(() => {
    if (client.status().state === State.Playing) client.command(place);
    for (let tick = 0; tick < 6 && player.command.buttons; tick++)
      client.input(seconds(), player.command);
    client.transmit(seconds(), (datagram) => socket.send(datagram, port, ip));
    for (let event = client.pollEvent(); event; event = client.pollEvent()) {
      const isChat = event.kind === EventKind.Chat;
      player.heard.push(isChat ? [event.texts.name, event.texts.text].join(": ") : event.name);
    }
  }, 100);
  cleanUps.push(() => {
    clearInterval(timer);
    socket.close();
  });
  return player;
}

/** It keeps to a corner terrace of `arena`. Returns what it hears. */
async function startVictim(server: Server): Promise<string[]> {
  return (await startPlayer(server, VICTIM, "setpos 1900 2000 129")).heard;
}

async function walk(tab: Tab): Promise<void> {
  const { keyboard, mouse } = tab.page;
  // A bot may kill the player on the way, and then it starts again.
  await eventually("it has turned and walked", async () => {
    await tab.run("setpos -1900 -600 1", "setang 0 0");
    await eventually("it is placed", async () => (await tab.position()).yaw === 0);
    await mouse.move(0, 0);
    const before = await tab.position();
    await mouse.move(200, 0);
    await keyboard.press("w", { delay: 600 });
    const now = await tab.position();
    const heading = (Math.atan2(now.y - before.y, now.x - before.x) * 180) / Math.PI;
    const isAlike = (a: number, b: number): boolean => Math.cos(((a - b) * Math.PI) / 180) > 0.999;
    const hasWalked = Math.hypot(now.x - before.x, now.y - before.y) > 100;
    return hasWalked && isAlike(now.yaw, before.yaw - 22) && isAlike(heading, now.yaw);
  });
}

async function kill(tab: Tab): Promise<void> {
  const { page } = tab;
  await page.mouse.down();
  await eventually("it has the kill", async () => {
    await tab.run("setpos 1900 1850 129", "setang 0 90");
    await page.waitForTimeout(1000);
    return (await page.locator("#kill-feed .own").allTextContents()).includes(
      `Ann rifle ${VICTIM}`,
    );
  });
  await page.mouse.up();
  await tab.shows("#tally", /^[1-9]\d* frag/);
  await page.keyboard.down("Tab");
  await tab.shows("#scores li", "bot");
  await page.keyboard.up("Tab");
}

async function tryByHand(tab: Tab): Promise<void> {
  const { keyboard } = tab.page;
  const ducks = (seconds: string): Promise<void> =>
    tab.shows("#props dt:has-text('m_flDuckTime') + dd", new RegExp(`^${seconds}$`));
  await tab.run("cl_showprops 1", 'bind G "+duck"', "bind h say bound");
  await keyboard.down("g");
  await ducks("0.4");
  await keyboard.up("g");
  await ducks("0");
  await tab.run("+duck");
  await ducks("0.4");
  await keyboard.press("h");
  await tab.shows("#chat li", "Ann: bound");
  await tab.run("-duck", "cl_showprops 0");
}

for (const transport of ["webtransport", "websocket"]) {
  void test(`a whole visit by ${transport}`, async () => {
    const server = await startServer(
      IP,
      `-game ${GAME} +sv_cheats 1 +sv_max_clients_per_address 200`,
    );
    const link = await startGateway(server, `--listen 127.0.0.1:0 --game ${GAME}`);
    const heard = await startVictim(server);
    const bots = startBots(server, 100);
    const tab = await Tab.open(
      browser,
      `${link.replace("127.0.0.1", "localhost")}?name=Ann&transport=${transport}`,
    );
    await tab.captureMouse();
    // More than a view holds, so the distant layer has arrived too.
    await tab.shows("#crowd-size", /^10[01]$/);
    await tab.shows("#net-text", transport);
    await walk(tab);
    await kill(tab);
    if (transport === "websocket") await tryByHand(tab);

    await tab.say(MARKUP);
    await tab.shows("#chat li", `Ann: ${MARKUP}`);
    await eventually("the chat is heard", () => heard.includes(`Ann: ${MARKUP}`));
    assert.equal(await tab.page.locator("#hud img, #kill-feed b").count(), 0);

    await bots.stop();
    const fetched = tab.page
      .context()
      .waitForEvent("response", (it) => it.url().endsWith("/maps/yard"));
    server.program.type("changelevel yard");
    assert.equal((await fetched).status(), 200);
    // It predicts only on the server's own map.
    await eventually("it predicts in the yard", async () => {
      const isThere = await tab.page.locator("#console-lines li", { hasText: "· yard" }).count();
      return isThere && /Prediction: [1-9]\d+ confirmed/.test(await tab.run("net_status"));
    });
    await tab.reaches("playing");
    assert.equal(await tab.page.textContent("#notice"), "");

    server.program.type("status");
    await server.program.expect(/"Ann".* 127\.0\.0\.1:\d+/);
    server.program.type("addip 0 127.0.0.1");
    await tab.reaches("disconnected");
    await tab.page.click("#retry");
    await tab.shows("#reason", /^You are banned from this server\.$/);
    assert.equal(await tab.page.textContent("#countdown"), "");
    assert.deepEqual(tab.faults, []);
    // The ban would outlast the server.
    server.program.type("removeip 127.0.0.1");
    await server.program.expect(/filter removed/);
  });
}

void test("the menu, refusals, and coming back after a restart", async () => {
  const server = await startServer(IP, "+sv_password sesame +sv_proxy_addresses 192.0.2.1");
  const tab = await Tab.open(browser, await startGateway(server));
  const { page } = tab;
  await page.fill("#name", "Zoë");
  await page.click("#menu button");
  await tab.shows("#reason", "The game server does not trust this gateway.");
  server.program.type(`sv_proxy_addresses ${IP}`);
  await tab.shows("#reason", "The password is wrong.");
  await page.click("#back");
  await page.click("summary");
  await page.fill("#password", "sesame");
  await page.keyboard.press("Enter");
  await tab.reaches("playing");

  await server.program.stop();
  await tab.shows("#countdown", "Trying again");
  const next = await startServer(IP, `-port ${server.port}`);
  await tab.reaches("playing");
  await next.program.stop("SIGKILL");
  await tab.shows("#notice", "Waiting for the server");
  const last = await startServer(IP, `-port ${server.port}`);
  await tab.shows("#reason", "The server stopped answering.");
  await tab.reaches("playing");

  await tab.shows("#net-text", "webtransport");
  last.program.type(`kickid 1 ${MARKUP.slice(0, 11)}`);
  await tab.shows("#reason", MARKUP.slice(0, 10));
  assert.equal(await page.textContent("#countdown"), "");
  await page.reload();
  await eventually(
    "the name is remembered",
    async () => (await page.inputValue("#name")) === "Zoë",
  );
  assert.deepEqual(tab.faults, []);
});

void test("without WebTransport it takes WebSocket, and without the map it still plays", async () => {
  const server = await startServer(IP, `-game ${GAME} +map yard`);
  // Plain HTTP from another address than this machine's has no WebTransport.
  const tab = await Tab.open(browser, `${await startGateway(server, `--listen ${IP}:0`)}?name=Ann`);
  await tab.shows("#net-text", "websocket");
  await tab.shows("#notice", "The map yard cannot be shown. The gateway does not have it.");
});

void test("where UDP is blocked it takes WebSocket", async () => {
  const link = await startGateway(await startServer(IP));
  const rule = (verb: string): unknown =>
    execSync(`ip rule ${verb} priority 1 ipproto udp dport ${new URL(link).port} blackhole`);
  rule("add");
  cleanUps.push(() => rule("delete"));
  await (await Tab.open(browser, `${link}?name=Ann`)).shows("#net-text", "websocket");
});

for (const host of ["127.0.0.1", IP]) {
  void test(`tabs at ${host} share a key, and a reloaded one leaves no ghost`, async () => {
    const server = await startServer(IP, "-maxplayers 2 +sv_max_clients_per_address 2");
    const link = `${await startGateway(server, `--listen ${host}:0`)}?name=Ann`;
    const first = await Tab.open(browser, link);
    await first.reaches("playing");
    await (await first.beside(link)).reaches("playing");
    await first.page.reload();
    await first.reaches("playing");
    server.program.type("whois");
    const [key = ""] = await server.program.expect(/^3 "Ann" (key:\S+)$/);
    await server.program.expect(new RegExp(`^2 "Ann \\(2\\)" ${key}$`));
  });
}

void test("a changed server key is reported, and a ticket comes by the link", async () => {
  const server = await startServer(IP);
  const link = `${await startGateway(server, `--listen ${IP}:0`)}?name=Ann`;
  const tab = await Tab.open(browser, link);
  await tab.reaches("playing");
  await server.program.stop();
  const next = await startServer(
    IP,
    `-port ${server.port} -game ${GAME}/other +sv_ticket_keys issuer.jwks`,
  );
  await tab.shows("#reason", "The server's key has changed");
  await tab.page.reload();
  await tab.page.click("#forget");
  await tab.reaches("playing");

  next.program.type("maketicket ann");
  const [ticket = ""] = await next.program.expect(/^(ey\S+)$/);
  await next.program.expect(/issuer.jwks: 1/);
  await (await tab.beside(`${link}#ticket=${ticket}`)).reaches("playing");
  next.program.type("whois");
  await next.program.expect(/ sub:ann$/);
});

void test("a player is told of a mute, and comes back after restartserver", async () => {
  const server = await startServer(IP);
  const tab = await Tab.open(browser, `${await startGateway(server)}?name=Ann`);
  await tab.reaches("playing");
  server.program.type("mute Ann 1");
  await tab.shows("#chat", "You are muted");
  server.program.type("restartserver 0");
  await tab.reaches("connecting");
  await server.program.stop();
  await startServer(IP, `-port ${server.port}`);
  await tab.reaches("playing");
});

void test("a player plays on when its link to the gateway is cut", async () => {
  const server = await startServer(IP);
  const link = await startGateway(server);
  const tab = await Tab.open(browser, `${link}?name=Ann&transport=websocket`);
  await tab.reaches("playing");
  execSync(`ss --kill --tcp state established sport = :${new URL(link).port}`);
  await eventually("it has moved", async () =>
    (await (await fetch(server.metrics)).text()).includes("address_changes_total 1"),
  );
  server.program.type("whois");
  await server.program.expect(/^1 "Ann"/);
  assert.equal(await tab.page.getAttribute("body", "data-state"), "playing");
});

void test("another game's entities are shown by their class", async () => {
  const server = await startServer(IP, "", "examples/gold_rush");
  const tab = await Tab.open(browser, `${await startGateway(server)}?name=Ann`);
  await tab.captureMouse();
  await tab.page.keyboard.down("ArrowLeft");
  await tab.shows("#labels bdi", /^CCoin$/);
  assert.deepEqual(tab.faults, []);
});

void test("a spectator on a relay follows a player, and sees a kill tv_delay later", async (context) => {
  const delay = 5;
  const feed = `+tv_enable 1 +tv_port 0 +tv_delay ${delay} +tv_relaypassword sesame`;
  const server = await startServer(IP, `+sv_cheats 1 +sv_max_clients_per_address 200 ${feed}`);
  server.program.type("tv_status");
  const [port = ""] = await server.program.expect(/^feed +: \S+:(\d+)/);
  const relay = await startServer(IP, `+tv_relaypassword sesame +tv_relay ${IP}:${port}`);
  const bots = startBots(server, 100);
  const tab = await Tab.open(browser, `${await startGateway(relay)}?spectate`);
  await tab.shows("#watch-mode", "Overview");
  await tab.shows("#crowd-size", /^100$/);
  await bots.stop();

  await startVictim(server);
  const shooter = await startPlayer(server, "Ann", "setpos 1900 1850 129");
  await eventually("it follows her", async () => {
    await tab.page.fill("#watch-name", "ann");
    await tab.page.keyboard.press("Enter");
    await tab.page.waitForTimeout(500);
    return (await tab.page.textContent("#watch p"))?.includes("Following Ann");
  });

  const aimedAt = seconds();
  shooter.heard.length = 0;
  shooter.command = { angles: [0, 90, 0], movement: [0, 0, 0], buttons: Button.Attack };
  await eventually("she has the kill", () => shooter.heard.includes("player_death"));
  const heardAt = seconds();
  shooter.command.buttons = 0;
  await tab.shows("#kill-feed .own", `Ann rifle ${VICTIM}`);
  // She has heard of the kill a little after it, and by how much depends on the machine.
  const late = seconds() - heardAt;
  assert.ok(seconds() > aimedAt + delay && late > delay - 2, `It was ${late} s late.`);
  context.diagnostic(`The kill was seen ${late.toFixed(2)} s after she heard of it.`);

  await tab.page.click("#watch-overview");
  await tab.shows("#watch-mode", "Overview");
  assert.deepEqual(tab.faults, []);
});

void test("a hidden tab goes on playing", async () => {
  const server = await startServer(IP);
  const tab = await openHiddenTab(`${await startGateway(server)}?name=Ann`);
  cleanUps.push(tab.close);
  const commands = async (): Promise<number> =>
    Number(
      /^headwater_commands_total\S* (\d+)/m.exec(await (await fetch(server.metrics)).text())?.[1],
    );
  // The timers of a hidden page itself would take five minutes for these.
  const before = await commands();
  await eventually("it has sent 300 commands", async () => (await commands()) > before + 300);
  assert.equal(
    await tab.evaluate("document.visibilityState + ' ' + document.body.dataset.state"),
    "hidden playing",
  );
});
