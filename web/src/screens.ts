// Shows the screen for a stage of the session.

import { byId, setText } from "./dom";
import { serverKey } from "./identity";
import type { Stage } from "./net/messages";

export function showStage(stage: Stage): void {
  const isNew = document.body.dataset.state !== stage.state;
  document.body.dataset.state = stage.state;
  if (stage.state === "connecting") {
    setText(byId("step"), stage.step);
    byId("progress").style.transform = `scaleX(${stage.progress})`;
    return;
  }
  if (stage.state === "playing") return;
  if (document.pointerLockElement) document.exitPointerLock();
  document.body.classList.remove("dead");
  if (stage.state === "disconnected") {
    setText(byId("reason"), /[.!?]$/.test(stage.reason) ? stage.reason : `${stage.reason}.`);
    byId("forget").hidden = !(
      serverKey.known() && /key has changed|has to be sealed/.test(stage.reason)
    );
    const { retryIn } = stage;
    setText(byId("countdown"), retryIn === undefined ? "" : `Trying again in ${retryIn} s.`);
  } else if (isNew) {
    byId("name").focus();
  }
}
