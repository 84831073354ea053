// The words and bars over the game.

import { addLine, byId, flasher, isolated, make, setText } from "../dom";

const [KILL_LINES, KILL_MS] = [6, 6000];
const [CHAT_LINES, CHAT_MS] = [8, 20_000];
const LOW_HEALTH = 30;

export interface Score {
  name: string;
  score: number;
}

export class Hud {
  private readonly health = byId("health");
  private readonly healthBar = byId("health-bar");
  private readonly scores = byId("scores");
  private readonly flash = {
    hurt: flasher(byId("hurt"), 350),
    hurtDirection: flasher(byId("hurt-direction"), 900),
    hitMarker: flasher(byId("hit-marker"), 200),
    announcement: flasher(byId("announcement"), 2000),
  };

  setHealth(health: number): void {
    if (this.health.textContent === String(health)) return;
    setText(this.health, String(health));
    this.healthBar.style.transform = `scaleX(${Math.max(0, Math.min(health / 100, 1))})`;
    document.body.classList.toggle("low", health <= LOW_HEALTH);
    document.body.classList.toggle("dead", health <= 0);
  }

  setLine(id: "tally" | "crowd-size" | "notice", text: string): void {
    setText(byId(id), text);
  }

  /** The attacker is `degrees` to the right, if that is known. */
  hurt(degrees?: number): void {
    this.flash.hurt();
    if (degrees === undefined) return;
    byId("hurt-direction").style.rotate = `${degrees}deg`;
    this.flash.hurtDirection();
  }

  markHit(): void {
    this.flash.hitMarker();
  }

  announce(words: string, name = ""): void {
    byId("announcement").replaceChildren(words, isolated(name));
    this.flash.announcement();
  }

  /** A suicide has no `killer`. The player's own kills and deaths outstay the others. */
  addKill(killer: string | undefined, weapon: string, victim: string, isOwn: boolean): void {
    const names = [isolated(killer ?? ""), " ", make("i", isolated(weapon)), " ", isolated(victim)];
    const [line, feed] = [make("li", ...names), byId("kill-feed")];
    line.classList.toggle("own", isOwn);
    if (feed.childElementCount === KILL_LINES) feed.querySelector("li:not(.own)")?.remove();
    addLine(feed, line, KILL_LINES);
    setTimeout(() => line.remove(), KILL_MS);
  }

  addChat(name: string, text: string): void {
    this.showInChat(make("li", make("b", isolated(name), ": "), isolated(text)));
  }

  /** A longer text, such as the answer to `status`, is left to the console. */
  addNotice(text: string): void {
    const lines = text.split("\n").filter((line) => line.trim());
    if (lines.length > CHAT_LINES) return;
    for (const line of lines) this.showInChat(make("li", make("i", isolated(line))));
  }

  private showInChat(line: HTMLElement): void {
    addLine(byId("chat"), line, CHAT_LINES);
    setTimeout(() => line.remove(), CHAT_MS);
  }

  showScores(areShown: boolean): void {
    this.scores.hidden = !areShown;
  }

  setScores(title: string, scores: Score[], own: string): void {
    setText(byId("scores-title"), title);
    const rows = scores.map(({ name, score }) =>
      make("li", isolated(name), make("b", String(score))),
    );
    byId("scores-list").replaceChildren(...rows);
    setText(byId("scores-own"), own);
  }
}
