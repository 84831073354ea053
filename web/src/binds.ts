// What each key does. Keys go by their place and not their letter, so that they suit any layout.

import { Button } from "./client/client";
import { recall, remember } from "./storage";

const BUTTONS = new Map(Object.entries(Button).map(([name, bit]) => [name.toLowerCase(), bit]));

const NAMED_KEYS: Record<string, string> = {
  space: "Space",
  tab: "Tab",
  enter: "Enter",
  shift: "ShiftLeft",
  ctrl: "ControlLeft",
  alt: "AltLeft",
  mouse1: "Mouse0",
  mouse2: "Mouse2",
  mouse3: "Mouse1",
  uparrow: "ArrowUp",
  downarrow: "ArrowDown",
};

/** The browser's code of each key that can be bound, by the name that `bind` knows it by. */
const CODES = new Map([
  ...Object.entries(NAMED_KEYS),
  ...Array.from("abcdefghijklmnopqrstuvwxyz", (it) => [it, `Key${it.toUpperCase()}`] as const),
  ...Array.from("0123456789", (it) => [it, `Digit${it}`] as const),
  ...Array.from({ length: 12 }, (_, at) => [`f${at + 1}`, `F${at + 1}`] as const),
]);
const NAMES = new Map([...CODES].map(([name, code]) => [code, name]));

const USUAL = new Map(
  Object.entries({
    w: "+forward",
    uparrow: "+forward",
    s: "+back",
    downarrow: "+back",
    a: "+moveleft",
    d: "+moveright",
    mouse1: "+attack",
    mouse2: "+attack2",
    space: "+jump",
    c: "+duck",
    ctrl: "+duck",
    e: "+use",
    r: "+reload",
    shift: "+speed",
    tab: "+showscores",
  }),
);

/** The bit of the button that a command such as `+use` or `-use` is for. */
export function buttonOf(command: string): number | undefined {
  return /^[+-]/.test(command) ? BUTTONS.get(command.slice(1).toLowerCase()) : undefined;
}

export class Binds {
  /** By key name. An empty one has its usual meaning. */
  private readonly chosen = new Map(
    [...CODES.keys()].map((key) => [key, recall(`bind.${key}`) ?? ""]),
  );

  /** The command of the key that has the browser's `code`. */
  commandOf(code: string): string | undefined {
    return this.get(NAMES.get(code) ?? "");
  }

  /** Runs `bind` or `unbind`, and returns what there is to print. */
  run(tail: string, unbinds: boolean): string | undefined {
    const [, word = "", rest = ""] = /^(\S*)\s*(.*)$/s.exec(tail) ?? [];
    const [key, command] = [word.toLowerCase(), rest].map((it) =>
      it.replace(/^"([^"]*)"$/, "$1"),
    ) as [string, string];
    const line = (name: string): string => `bind ${name} "${this.get(name) ?? ""}"`;
    if (!key && !unbinds)
      return [...CODES.keys()]
        .filter((it) => this.get(it))
        .map(line)
        .join("\n");
    if (!CODES.has(key))
      return `The keys are a to z, 0 to 9, f1 to f12, ${Object.keys(NAMED_KEYS).join(", ")}.`;
    if (!command && !unbinds) return line(key);
    this.chosen.set(key, unbinds ? "" : command);
    remember(`bind.${key}`, unbinds ? "" : command);
    return undefined;
  }

  private get(key: string): string | undefined {
    const chosen = this.chosen.get(key);
    return chosen === "" ? USUAL.get(key) : chosen;
  }
}
