// A spectator's eye, and the bar that steers it without the keyboard.

import type { Camera } from "./client/client";
import type { Vector } from "./client/library";
import { Kind, type Pose } from "./client/pose";
import { byId, setText } from "./dom";
import type { Game } from "./game";
import { along, between, direction } from "./vectors";

/** From a followed player's eye back to the camera. */
const CHASE_DISTANCE = 170;
const CHASE_PITCH = 18;
/** The share of the way to a followed player's heading that the camera turns in a second. */
const CHASE_EASE = 3;

export class Spectator {
  /** `undefined` for a player. */
  camera: Camera | undefined;
  private seesWithTheirEyes = false;

  constructor(private readonly game: Game) {
    const { input } = game;
    const send = (command: string): void => {
      input.run?.(command);
      // Or Space would press the button again.
      if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
    };
    const name = byId("watch-name", HTMLInputElement);
    byId("watch").onsubmit = (event) => {
      event.preventDefault();
      if (name.value.trim()) send(`spec_player "${name.value.trim()}"`);
      name.value = "";
    };
    byId("watch-overview").onclick = () => send("spec_overview");
    byId("watch-next").onclick = () => send("spec_next");
    byId("watch-leave").onclick = () => send("disconnect");
    byId("watch-fly").onclick = () => {
      send("spec_fly");
      void input.capture();
    };
    byId("view").addEventListener("click", () => {
      if (this.camera && !input.isCaptured) void input.capture();
    });
    const eyes = byId("watch-eyes");
    eyes.onclick = () => {
      this.seesWithTheirEyes = !this.seesWithTheirEyes;
      eyes.ariaPressed = String(this.seesWithTheirEyes);
      eyes.blur();
    };
  }

  setCamera(camera: Camera | undefined): void {
    this.camera = camera;
    document.body.classList.toggle("spectating", camera !== undefined);
  }

  /** The player that the camera is with, while it is in view. */
  followed(): Pose | undefined {
    const target = this.camera?.target;
    return this.game.inView.find((pose) => pose.kind === Kind.Player && pose.userId === target);
  }

  /** Turns the view for `player`, and returns where it is seen from. */
  eyeWith(player: Pose, elapsed: number): Vector {
    const { input, map } = this.game;
    const eye: Vector = [player.x, player.y, player.z + player.eyeHeight];
    if (this.seesWithTheirEyes) {
      input.look(player.pitch > 180 ? player.pitch - 360 : player.pitch, player.yaw);
      return eye;
    }
    if (!input.isCaptured) {
      const turn = ((((player.yaw - input.yaw) % 360) + 540) % 360) - 180;
      input.look(CHASE_PITCH, input.yaw + turn * Math.min(1, CHASE_EASE * elapsed));
    }
    const behind = along(eye, direction(input.pitch, input.yaw), -CHASE_DISTANCE);
    return along(eye, between(eye, behind), 0.9 * (map?.trace(eye, behind).fraction ?? 1));
  }

  updateBar(): void {
    const { mode, target = 0 } = this.camera ?? {};
    const name = this.game.names.get(target) ?? `Player ${target}`;
    const player = this.followed();
    let [what, who] = [mode === "overview" ? "Overview" : "Flying", ""];
    if (target) [what, who] = [player ? "Following" : "Waiting for", name];
    setText(byId("watch-mode"), what);
    setText(byId("watch-target"), who);
    setText(byId("watch-health"), player ? `${Math.max(player.health, 0)} health` : "");
  }
}
