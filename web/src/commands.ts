// The page's own console commands. Any other goes to the server.

import { buttonOf } from "./binds";
import { byId } from "./dom";
import type { Game } from "./game";
import type { NetGraph } from "./hud/net-graph";
import type { PropsPanel } from "./hud/props-panel";
import { serverKey } from "./identity";
import type { Remote } from "./net/remote";
import type { Stopwatch } from "./stopwatch";
import { recall, remember } from "./storage";

interface Parts {
  game: Game;
  remote: Remote;
  netGraph: NetGraph;
  props: PropsPanel;
  /** The page's time apart from drawing: on frames, and on the worker's messages. */
  stopwatches: { frames: Stopwatch; messages: Stopwatch };
  clear: () => void;
}

interface Setting {
  help: string;
  value: string;
  /** A number's. Without one, any text will do. */
  range?: [least: number, most: number];
  isWhole?: boolean;
  /** Without this, the setting is the client's. */
  use?: (value: number) => void;
}

function settingsOf({ game, netGraph, props }: Parts): Map<string, Setting> {
  const { input, sound, view } = game;
  return new Map<string, Setting>([
    ["name", { help: "Your name", value: "" }],
    [
      "cl_interp",
      { help: "Seconds in the past at which others are shown", value: "0.1", range: [0, 1] },
    ],
    ["cl_updaterate", { help: "Snapshots a second", value: "1000", range: [1, 1000] }],
    [
      "cl_distant",
      {
        help: "At 0, the server sends no distant players",
        value: "1",
        range: [0, 1],
        isWhole: true,
      },
    ],
    [
      "cl_encryption",
      {
        help: "At the next join: 0 never seals, 1 seals where the server can, 2 joins only sealed",
        value: "1",
        range: [0, 2],
        isWhole: true,
      },
    ],
    [
      "rate",
      {
        help: "The most bytes a second to receive",
        value: "1048576",
        range: [1000, 1048576],
        isWhole: true,
      },
    ],
    [
      "sensitivity",
      {
        help: "How fast the mouse turns",
        value: String(input.sensitivity),
        range: [0, 100],
        use: (it) => (input.sensitivity = it),
      },
    ],
    [
      "volume",
      {
        help: "How loud the sounds are",
        value: String(sound.volume),
        range: [0, 1],
        use: (it) => (sound.volume = it),
      },
    ],
    [
      "net_graph",
      {
        help: "At 0, hides the net graph",
        value: "1",
        range: [0, 4],
        use: (it) => (netGraph.panel.hidden = it === 0),
      },
    ],
    [
      "cl_showprops",
      {
        help: "At 1, shows your props and those of the nearest entity",
        value: "0",
        range: [0, 1],
        use: (it) => (props.panel.hidden = it === 0),
      },
    ],
    [
      "mat_viewportscale",
      {
        help: "The picture's resolution. At 0 it follows the frame rate",
        value: "0",
        range: [0, 2],
        use: (it) => view.resolution.choose(it),
      },
    ],
  ]);
}

export class Commands {
  /** Joins again, as a spectator. */
  watch?: () => void;
  private readonly settings: Map<string, Setting>;
  private readonly actions: Map<string, [help: string, run: (tail: string) => unknown]>;

  constructor(private readonly parts: Parts) {
    const { game, remote, clear } = parts;
    this.settings = settingsOf(parts);
    this.actions = new Map([
      [
        "bind",
        [
          "KEY COMMAND has a key run a command, such as +use",
          (it: string) => game.input.binds.run(it, false),
        ],
      ],
      [
        "unbind",
        ["Gives a key its usual meaning back", (it: string) => game.input.binds.run(it, true)],
      ],
      ["clear", ["Empties the console", clear]],
      ["disconnect", ["Leaves the server", () => remote.send({ type: "leave" })]],
      [
        "forgetserver",
        ["Forgets the server's key, so that its next one is taken", serverKey.forget],
      ],
      ["getpos", ["Prints your place", () => this.position()]],
      ["help", ["Prints this", () => this.help()]],
      [
        "net_status",
        ["Prints traffic, prediction and the page's own time", () => this.netStatus()],
      ],
      ["retry", ["Joins again", () => byId("retry").click()]],
      [
        "spectate",
        [
          "Watches in place of playing. Then NAME follows that player",
          (it: string) => this.spectate(it),
        ],
      ],
    ]);
    for (const name of this.settings.keys()) {
      const value = recall(name);
      if (value !== undefined) this.set(name, value);
    }
  }

  /** Returns what is wrong with `text`, if anything. */
  set(name: string, text: string): string | undefined {
    const setting = this.settings.get(name);
    if (!setting) return `${name} is no setting.`;
    const { range, use } = setting;
    const number = text.trim() ? Number(text.replace(",", ".")) : NaN;
    if (range && !(number >= range[0] && number <= range[1])) {
      return `${name} takes a number from ${range[0]} to ${range[1]}.`;
    }
    setting.value = range ? String(setting.isWhole ? Math.round(number) : number) : text;
    if (name === "name") byId("name", HTMLInputElement).value = text;
    remember(name, setting.value);
    if (use) use(number);
    else this.parts.remote.send({ type: "set", name, value: setting.value });
    return undefined;
  }

  /** Returns what there is to print. */
  run(line: string): string | undefined {
    const [, word = "", tail = ""] = /^\s*(\S*)\s*(.*?)\s*$/s.exec(line) ?? [];
    const name = word.toLowerCase();
    const [setting, action] = [this.settings.get(name), this.actions.get(name)];
    if (setting && !tail) return `${name} is "${setting.value}". ${setting.help}.`;
    if (setting) return this.set(name, tail.replace(/^"(.*)"$/s, "$1"));
    if (name === "ticket") return "A ticket goes in the link, after #ticket=";
    // As a command it would reach the server, and from there its log.
    if (/pas+w/.test(name)) return "A password goes in the menu.";
    const button = buttonOf(name);
    if (button) this.parts.game.input.hold(button, name.startsWith("+"));
    else if (!action) this.parts.remote.send({ type: "command", text: line });
    const output = action?.[1](tail);
    return typeof output === "string" ? output : undefined;
  }

  private spectate(name: string): void {
    const { game, remote } = this.parts;
    const isWatching = game.spectator.camera && document.body.dataset.state === "playing";
    if (isWatching) remote.send({ type: "command", text: `spectate ${name}` });
    else this.watch?.();
  }

  private help(): string {
    const rows = [
      ...[...this.settings].map(([name, { help }]) => name.padEnd(19) + help),
      ...[...this.actions].map(([name, [help]]) => name.padEnd(19) + help),
    ];
    return `${rows.sort().join("\n")}\n+speed holds a button, and -speed lets go of it.\nAny other command, such as kill or status, goes to the server.`;
  }

  private position(): string {
    const { game, remote } = this.parts;
    const place = remote.report?.prediction?.origin.map((part) => part.toFixed(1));
    if (!place) return "There is no place without a map.";
    return `setpos ${place.join(" ")}\nsetang ${game.input.pitch.toFixed(1)} ${game.input.yaw.toFixed(1)}`;
  }

  private netStatus(): string {
    const { remote, stopwatches } = this.parts;
    if (!remote.report) return "Nothing has been played yet.";
    const { status, prediction, transport = "none", milliseconds: worker } = remote.report;
    const { frames, messages } = stopwatches;
    const ms = (milliseconds: number): string => `${milliseconds.toFixed(0)} ms`;
    return [
      `Transport: ${transport}. Ping: ${ms(status.ping * 1000)}.`,
      `In: ${status.snapshots} snapshots, ${status.bytesReceived} bytes, ${status.packetsLost} packets lost. Out: ${status.bytesSent} bytes.`,
      `Prediction: ${prediction?.confirmations ?? 0} confirmed, ${prediction?.corrections ?? 0} corrected.`,
      `Script and wasm for ${frames.runs} frames: ${ms(frames.milliseconds + messages.milliseconds)} in the page, ` +
        `${ms(worker.frames)} for poses and ${ms(worker.network)} for the network in its worker.`,
    ].join("\n");
  }
}
