// The player's stay on the server: connecting, one command a tick, levels, and coming back after
// a loss.

import {
  type Client,
  type ClientEvent,
  type Command,
  EventKind,
  State,
  Text,
} from "../client/client";
import type { Vector } from "../client/library";
import type { LevelMap } from "../client/map";
import { type Stopwatch, seconds } from "../stopwatch";
import { type Link, LinkError, MAX_DATAGRAM_BYTES, type Transport, openLink } from "./link";
import { findMap } from "./maps";
import type { LevelSource, Stage, ToPage } from "./messages";

/** The pace outside the game. */
const IDLE_INTERVAL = 0.05;
/** A worker that falls further behind skips ticks instead of catching up. */
const MAX_CATCH_UP = 0.1;
/** After a crash the server cannot say that it has gone, so this is how soon we come back. */
const TIMEOUT_SECONDS = 10;
/** A WebTransport that opens but carries nothing for this long is given up for WebSocket. */
const MAX_FIRST_SILENCE = 3;
const MAX_RETRY_WAIT = 8;

interface Surroundings {
  /** The page's address. */
  base: string;
  /** The transport that the player has asked for, if any. */
  only?: Transport;
  tell: (message: ToPage) => void;
  stopwatch: Stopwatch;
}

/** One try at connecting, and the connection if it succeeds. */
interface Attempt {
  link?: Link;
  openedAt: number;
  hasHeard: boolean;
  /** Present while the map is being fetched. */
  download?: { abort: AbortController; share: number };
}

export class Session {
  private attempt?: Attempt;
  private ending?: { reason: string; retryAt?: number };
  private failures = 0;
  private avoidsWebTransport = false;
  private nextTick = 0;
  /** As of the last step. */
  private isPlaying = false;
  private map?: LevelMap;
  private toldStage: Stage = { state: "menu" };
  private input: Command = { angles: [0, 0, 0], movement: [0, 0, 0], buttons: 0 };
  /** With what was pressed since the last command, so that a tap between two ticks is not lost. */
  private nextCommand = this.input;

  constructor(
    private readonly client: Client,
    private readonly surroundings: Surroundings,
  ) {
    client.set("net_maxroutable", String(MAX_DATAGRAM_BYTES));
    client.set("cl_timeout", String(TIMEOUT_SECONDS));
    const run = (): void => {
      surroundings.stopwatch.time(() => this.step(seconds()));
      setTimeout(run, Math.ceil(1000 * (this.nextTick - seconds())));
    };
    setTimeout(run);
  }

  get transport(): Transport | undefined {
    return this.attempt?.link?.transport;
  }

  setInput(input: Command): void {
    const { buttons, movement } = this.nextCommand;
    const isUnsent = this.nextCommand !== this.input;
    const isTap = isUnsent && input.movement.every((part) => part === 0);
    this.nextCommand = {
      ...input,
      buttons: input.buttons | (isUnsent ? buttons : 0),
      movement: isTap ? movement : input.movement,
    };
    this.input = input;
  }

  look(angles: Vector): void {
    this.input.angles = this.nextCommand.angles = angles;
  }

  /** `settings` are for the new connection. */
  join(settings: Record<string, string> = {}): void {
    this.reset();
    for (const [name, value] of Object.entries(settings)) this.client.set(name, value);
    this.connect();
    this.tellStage();
  }

  leave(): void {
    this.reset();
    this.tellStage();
  }

  private reset(): void {
    this.close();
    this.ending = undefined;
    this.failures = 0;
    this.avoidsWebTransport = false;
  }

  private connect(): void {
    const attempt: Attempt = { openedAt: Infinity, hasHeard: false };
    this.attempt = attempt;
    this.openLink(attempt, () => this.client.connect());
  }

  private openLink(attempt: Attempt, opened?: () => void): void {
    const both: Transport[] = ["webtransport", "websocket"];
    const { base, only, stopwatch } = this.surroundings;
    const transports = only ? [only] : both.slice(Number(this.avoidsWebTransport));
    const fail = (reason: string): void => {
      if (this.attempt === attempt) this.end(reason, true);
    };
    let hasCarried = false;
    openLink(base, transports, {
      receive: (datagram) => {
        hasCarried = true;
        if (this.attempt === attempt) stopwatch.time(() => this.receive(attempt, datagram));
      },
      closed: () => {
        // A sealed connection outlives its link: to the server, a new one is a change of address.
        const canMove = this.attempt === attempt && hasCarried && this.client.text(Text.ServerKey);
        if (canMove) this.openLink(attempt);
        else fail("The connection to the gateway was lost.");
      },
    }).then(
      (link) => {
        if (this.attempt !== attempt) {
          link.close();
          return;
        }
        Object.assign(attempt, { link, openedAt: seconds() });
        opened?.();
        this.client.transmit(seconds(), link.send);
      },
      (error: unknown) => fail(error instanceof LinkError ? error.message : String(error)),
    );
  }

  private receive(attempt: Attempt, datagram: Uint8Array): void {
    attempt.hasHeard = true;
    this.client.receive(seconds(), datagram);
    // In the game, acknowledgements ride with the next command.
    if (!this.isPlaying) this.serve(seconds());
  }

  private step(now: number): void {
    const { state, tickInterval } = this.client.status();
    this.isPlaying = this.attempt?.link !== undefined && state === State.Playing;
    if (this.isPlaying) {
      this.ending = undefined;
      this.failures = 0;
      if (now - this.nextTick > MAX_CATCH_UP) this.nextTick = now;
      while (this.nextTick <= now) this.tick(now, tickInterval);
    } else {
      this.nextTick = now + IDLE_INTERVAL;
      this.nextCommand = this.input;
    }
    this.serve(now);

    const { attempt } = this;
    const isMute = attempt && !attempt.hasHeard && now - attempt.openedAt > MAX_FIRST_SILENCE;
    // Only WebTransport can be at fault. Otherwise the client goes on asking.
    if (isMute && attempt.link?.transport === "webtransport" && !this.surroundings.only) {
      this.avoidsWebTransport = attempt.link.serverAnswers;
      this.end("The server did not answer.", true);
    } else if (!attempt && now >= (this.ending?.retryAt ?? Infinity)) {
      this.connect();
    }
    this.tellStage();
  }

  private tick(now: number, interval: number): void {
    const { buttons } = this.nextCommand;
    this.client.input(now, this.nextCommand);
    const { eye, velocity = [0, 0] } = this.client.prediction() ?? {};
    const tick = {
      time: this.nextTick,
      interval,
      buttons,
      eye,
      speed: Math.hypot(velocity[0], velocity[1]),
    };
    this.surroundings.tell({ type: "tick", tick });
    this.nextCommand = this.input;
    this.nextTick += interval;
  }

  /** Sends what is due, and handles what has happened. */
  private serve(now: number): void {
    const { attempt, client } = this;
    if (!attempt?.link) return;
    client.transmit(now, attempt.link.send);
    for (let event = client.pollEvent(); event; event = client.pollEvent()) {
      if (event.kind === EventKind.LevelLoading) {
        event.texts.hostName = client.text(Text.HostName);
        this.loadMap(attempt, event.texts.map ?? "");
      }
      if (event.kind === EventKind.InGame)
        event.numbers.dynamicBrushes = [Number(client.hasDynamicBrushes())];
      if (event.kind === EventKind.Connected) this.noteServerKey(event);
      this.surroundings.tell({ type: "event", event });
      if (event.kind === EventKind.Disconnected)
        this.end(event.texts.reason ?? "", client.status().mayRetry);
    }
  }

  private noteServerKey(event: ClientEvent): void {
    const [key, lasting] = [this.client.text(Text.ServerKey), this.client.text(Text.KeyToRemember)];
    event.texts.text = key ? `Sealed, to the server key ${key}` : "The connection is not sealed";
    if (!lasting) return;
    this.surroundings.tell({ type: "serverKey", key: lasting });
  }

  private loadMap(attempt: Attempt, name: string): void {
    attempt.download?.abort.abort();
    attempt.download = undefined;
    if (this.map && this.client.predictOn(this.map)) return;
    const download = { abort: new AbortController(), share: 0 };
    const { signal } = download.abort;
    attempt.download = download;
    const finish = (source: LevelSource, map?: LevelMap): void => {
      if (signal.aborted) {
        map?.free();
        return;
      }
      attempt.download = undefined;
      this.surroundings.tell({ type: "level", source });
      this.map?.free();
      this.map = map;
    };
    const { base } = this.surroundings;
    findMap(this.client, name, {
      base,
      signal,
      progress: (share) => (download.share = share),
    }).then(
      ({ map, file }) => finish({ name, file }, map),
      (error: unknown) => {
        const cause = error instanceof Error ? error.message : String(error);
        finish({ problem: `The map ${name} cannot be shown. ${cause}` });
      },
    );
  }

  private end(reason: string, mayRetry: boolean): void {
    this.close();
    // Spread out, so that a crowd does not come back all at once.
    const wait = Math.min(1.5 ** this.failures++, MAX_RETRY_WAIT) * (1 + Math.random());
    this.ending = { reason, retryAt: mayRetry ? seconds() + wait : undefined };
  }

  private close(): void {
    const { attempt } = this;
    this.attempt = undefined;
    attempt?.download?.abort.abort();
    if (!attempt?.link) return;
    this.client.disconnect();
    this.client.transmit(seconds(), attempt.link.send);
    attempt.link.close();
  }

  private tellStage(): void {
    const stage = this.stage(seconds());
    const told = this.toldStage;
    if (
      stage.state === "playing"
        ? told.state === "playing"
        : JSON.stringify(stage) === JSON.stringify(told)
    )
      return;
    this.toldStage = stage;
    this.surroundings.tell({ type: "stage", stage });
  }

  private stage(now: number): Stage {
    const { attempt, ending } = this;
    const connecting = (step: string, progress: number): Stage => ({
      state: "connecting",
      step,
      progress,
    });
    if (!attempt) {
      if (!ending) return { state: "menu" };
      const retryIn = ending.retryAt && Math.ceil(ending.retryAt - now);
      return { state: "disconnected", reason: ending.reason, retryIn };
    }
    if (!attempt.link) return connecting("Reaching the gateway…", 0.1);
    if (attempt.download) {
      const step = `Fetching the map ${this.client.text(Text.Map)}…`;
      return connecting(step, 0.5 + attempt.download.share / 2);
    }
    switch (this.client.status().state) {
      case State.Playing:
        return { state: "playing" };
      case State.Loading:
        return connecting("Loading the level…", 0.5);
      default:
        return connecting("Asking the server for a place…", 0.3);
    }
  }
}
