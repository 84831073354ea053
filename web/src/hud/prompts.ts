// The two places to type: chat and the console.

import { addLine, byId, make } from "../dom";

const MAX_LINES = 1000;
const MAX_HISTORY = 100;
const CHAT_KEYS = ["KeyT", "KeyY", "Enter"];

export class Prompts {
  private readonly chat = byId("chat-input", HTMLInputElement);
  private readonly console = byId("console");
  private readonly lines = byId("console-lines");
  private readonly input = byId("console-input", HTMLInputElement);
  private history: string[] = [];
  /** How far back in the history the prompt is. */
  private stepsBack = 0;

  constructor(private readonly run: (line: string) => void) {
    addEventListener("keydown", (event) => {
      if (event.isComposing) return;
      if (event.target === this.chat) this.typeInChat(event);
      else if (event.target === this.input) this.typeInConsole(event);
      else if (!(event.target instanceof HTMLInputElement)) this.open(event);
    });
    this.chat.addEventListener("blur", () => (this.chat.hidden = true));
  }

  print(text: string): void {
    addLine(this.lines, make("li", text.trimEnd()), MAX_LINES);
    if (!this.console.hidden) this.lines.scrollTop = this.lines.scrollHeight;
  }

  clear(): void {
    this.lines.replaceChildren();
  }

  private open(event: KeyboardEvent): void {
    if (event.code === "Backquote") {
      this.console.hidden = !this.console.hidden;
      this.lines.scrollTop = this.lines.scrollHeight;
      this.input.focus();
    } else if (
      CHAT_KEYS.includes(event.code) &&
      document.pointerLockElement &&
      !event.defaultPrevented
    ) {
      this.chat.hidden = false;
      this.chat.focus();
    } else {
      return;
    }
    event.preventDefault();
  }

  private typeInChat({ key }: KeyboardEvent): void {
    if (key !== "Enter" && key !== "Escape") return;
    const text = this.chat.value.trim();
    // The server takes the quotes off a text that is quoted as a whole.
    if (key === "Enter" && text) this.run(text.startsWith('"') ? `say "${text}"` : `say ${text}`);
    this.chat.value = "";
    this.chat.blur();
  }

  private typeInConsole(event: KeyboardEvent): void {
    const line = this.input.value.trim();
    if (event.code === "Backquote" || event.key === "Escape") {
      this.console.hidden = true;
      this.input.blur();
    } else if (event.key === "Enter" && line) {
      this.history = [line, ...this.history].slice(0, MAX_HISTORY);
      [this.input.value, this.stepsBack] = ["", 0];
      this.print(`] ${line}`);
      this.run(line);
    } else if (event.key === "ArrowUp" || event.key === "ArrowDown") {
      const steps = this.stepsBack + (event.key === "ArrowUp" ? 1 : -1);
      this.stepsBack = Math.max(0, Math.min(steps, this.history.length));
      this.input.value = this.history[this.stepsBack - 1] ?? "";
    } else {
      return;
    }
    event.preventDefault();
  }
}
