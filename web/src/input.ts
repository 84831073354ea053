// Mouse and keyboard, as the command that the player means now.

import { Binds, buttonOf } from "./binds";
import { Button, type Command } from "./client/client";
import type { Vector } from "./client/library";

/** More than any `sv_maxspeed` in use, which is what limits it. */
const WISH_SPEED = 450;
/** Source's `m_yaw`: degrees for one count of the mouse, at a sensitivity of 1. */
const DEGREES_PER_COUNT = 0.022;
const KEY_TURN_DEGREES_PER_SECOND = 160;
const MAX_PITCH = 89;

const TURN_KEYS = ["ArrowLeft", "ArrowRight"];

export class Input {
  pitch = 0;
  yaw = 0;
  sensitivity = 5;
  readonly binds = new Binds();
  /** Runs the command of a key that is bound to no button. */
  run?: (command: string) => void;
  /** The keys that are down, and the button of each, or 0. */
  private readonly held = new Map<string, number>();
  /** The buttons that the console holds. */
  private typed = 0;

  /** `changed` gets the command when a key or a button changes, or the server turns the view. */
  constructor(
    private readonly canvas: HTMLElement,
    private readonly changed: (command: Command) => void,
  ) {
    const press = (key: string): void => {
      if (this.held.has(key)) return;
      const command = this.binds.commandOf(key) ?? "";
      const button = command.startsWith("+") ? buttonOf(command) : undefined;
      if (command && !button) this.run?.(command);
      this.held.set(key, button ?? 0);
      this.report();
    };
    const release = (...keys: string[]): void => {
      for (const key of keys) this.held.delete(key);
      this.report();
    };
    addEventListener("keydown", (event) => {
      const isOurs =
        this.binds.commandOf(event.code) !== undefined || TURN_KEYS.includes(event.code);
      if (!this.isCaptured || event.target instanceof HTMLInputElement || !isOurs) return;
      event.preventDefault();
      press(event.code);
    });
    addEventListener("keyup", (event) => release(event.code));
    addEventListener("mousedown", (event) => {
      if (this.isCaptured) press(`Mouse${event.button}`);
    });
    addEventListener("mouseup", (event) => release(`Mouse${event.button}`));
    addEventListener("mousemove", ({ movementX, movementY }) => {
      const scale = this.isCaptured ? DEGREES_PER_COUNT * this.sensitivity : 0;
      this.look(this.pitch + movementY * scale, this.yaw - movementX * scale);
    });
    canvas.addEventListener("contextmenu", (event) => event.preventDefault());
    // A key that is let go elsewhere sends no event here.
    addEventListener("blur", () => release(...this.held.keys()));
    document.addEventListener("pointerlockchange", () => {
      release(...this.held.keys());
      document.body.classList.toggle("captured", this.isCaptured);
    });
    // Ducking forward is Ctrl-W, which no page can keep from closing its tab. It can only ask.
    addEventListener("beforeunload", (event) => {
      if (this.held.has("ControlLeft")) event.preventDefault();
    });
  }

  get angles(): Vector {
    return [this.pitch, this.yaw, 0];
  }

  get isCaptured(): boolean {
    return document.pointerLockElement === this.canvas;
  }

  /** Needs a click or a key to have led here. If the browser refuses, the player clicks again. */
  async capture(): Promise<void> {
    try {
      await this.canvas.requestPointerLock({ unadjustedMovement: true });
    } catch {
      await this.canvas.requestPointerLock().catch(() => undefined);
    }
  }

  isHeld(button: number): boolean {
    return (this.buttons & button) !== 0;
  }

  /** For the console's `+use` and `-use`. */
  hold(button: number, isHeld: boolean): void {
    this.typed = isHeld ? this.typed | button : this.typed & ~button;
    this.report();
  }

  look(pitch: number, yaw: number): void {
    this.pitch = Math.max(-MAX_PITCH, Math.min(MAX_PITCH, pitch));
    this.yaw = ((yaw % 360) + 360) % 360;
  }

  /** Takes the server's angles, whose pitch is from 0 to 360. */
  turn([pitch = 0, yaw = 0]: number[], isRelative: boolean): void {
    const [fromPitch, fromYaw] = isRelative ? [this.pitch, this.yaw] : [0, 0];
    this.look(fromPitch + (pitch > 180 ? pitch - 360 : pitch), fromYaw + yaw);
    this.report();
  }

  /** Call it in each frame. */
  turnByKeys(elapsed: number): void {
    const way = Number(this.held.has("ArrowLeft")) - Number(this.held.has("ArrowRight"));
    if (way) this.look(this.pitch, this.yaw + way * KEY_TURN_DEGREES_PER_SECOND * elapsed);
  }

  private get buttons(): number {
    return [...this.held.values()].reduce((bits, button) => bits | button, this.typed);
  }

  private report(): void {
    const speed = (plus: number, minus: number): number =>
      (Number(this.isHeld(plus)) - Number(this.isHeld(minus))) * WISH_SPEED;
    const movement: Vector = [
      speed(Button.Forward, Button.Back),
      speed(Button.MoveRight, Button.MoveLeft),
      0,
    ];
    this.changed({ angles: this.angles, movement, buttons: this.buttons });
  }
}
