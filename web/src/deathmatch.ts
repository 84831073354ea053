// All that the page knows of the built-in game: its weapons, classes, events and scores.

import { Button, type ClientEvent } from "./client/client";
import type { Vector } from "./client/library";
import { Kind, type Pose } from "./client/pose";
import type { Game } from "./game";
import type { Score } from "./hud/hud";
import type { EntityDetails, WantedProps } from "./net/messages";
import { RADIANS, along, between, direction, distance } from "./vectors";
import type { Looks } from "./view/crowd";
import { playerColour } from "./view/palette";

// The server's figures, so that the player's own shots show at once. It alone decides what they hit.
const RIFLE_SECONDS = 0.1;
const ROCKET_SECONDS = 1;
const RIFLE_RANGE = 8192;

const DEAD_TAG = 1;
const PLACES = Array.from({ length: 10 }, (_, place) => place);
/** A rocket is drawn `cl_interp` behind, so it vanishes about this far before it strikes. */
const ROCKET_LEAD = 140;
const TRAIL_SPACING = 28;

export const DEATHMATCH_PROPS: WantedProps = {
  viewer: { numbers: ["m_iFrags", "m_iDeaths"] },
  player: { numbers: ["m_nMuzzleFlashParity"], isUrgent: true },
  CRocket: { numbers: ["m_vecVelocity"] },
  CHealthKit: { numbers: ["m_bAvailable"] },
  CScoreboard: {
    numbers: PLACES.map((place) => `m_iScore${place}`),
    texts: PLACES.map((place) => `m_szName${place}`),
  },
};

export const DEATHMATCH_LOOKS: Looks = {
  isDead: (player) => (player.kind === Kind.Distant ? player.tag === DEAD_TAG : player.health <= 0),
  colourOf: (player) => player.userId,
};

interface Rocket {
  at: Vector;
  way: Vector;
  lastPuff: Vector;
}

export class Deathmatch {
  /** By this the page knows that deathmatch is the game. */
  private scoreboard?: EntityDetails;
  /** The last of each entity index. */
  private readonly shotCounts = new Map<number, { serial: number; count: number }>();
  /** From the last frame, by entity index and serial. */
  private rockets = new Map<number, Rocket>();
  private rifleReadyAt = 0;
  private rocketReadyAt = 0;

  constructor(private readonly game: Game) {}

  get isPlayed(): boolean {
    return this.scoreboard !== undefined;
  }

  reset(): void {
    this.scoreboard = undefined;
    this.shotCounts.clear();
    this.rockets.clear();
  }

  /** Shows what the player fires with a command's `buttons`. */
  fire(buttons: number, now: number): void {
    const { view, sound, input, eye } = this.game;
    if (buttons & Button.Attack && now >= this.rifleReadyAt) {
      this.rifleReadyAt = Math.max(this.rifleReadyAt, now - RIFLE_SECONDS / 4) + RIFLE_SECONDS;
      this.showShot(eye, input.pitch, input.yaw, this.game.userId);
      view.weapon.fire(1);
      sound.play("rifle");
    }
    if (buttons & Button.Attack2 && now >= this.rocketReadyAt) {
      this.rocketReadyAt = now + ROCKET_SECONDS;
      view.weapon.fire(2.5);
      sound.play("rocket");
    }
  }

  /** Shows the shots and the entities of a frame. Returns the entities of other classes. */
  draw(poses: readonly Pose[], now: number): Pose[] {
    const { view } = this.game;
    const rockets = new Map<number, Rocket>();
    const unknown: Pose[] = [];
    for (const pose of poses) {
      if (pose.kind === Kind.Player) this.watchRifle(pose);
      if (pose.kind !== Kind.Entity) continue;
      const details = this.game.detailsOf(pose);
      switch (details?.className) {
        case "CScoreboard":
          this.scoreboard = details;
          break;
        case "CRocket":
          this.drawRocket(pose, rockets);
          break;
        case "CHealthKit":
          if (details.numbers.m_bAvailable?.[0] === 0) break;
          view.things.healthKits.place(
            [pose.x, pose.y, pose.z + 28 + 4 * Math.sin(3 * now)],
            direction(0, 90 * now),
          );
          break;
        default:
          unknown.push(pose);
      }
    }
    for (const [key, rocket] of this.rockets) if (!rockets.has(key)) this.explode(rocket);
    this.rockets = rockets;
    return unknown;
  }

  handleEvent({ name, numbers, texts }: ClientEvent): void {
    const { hud, sound, userId, poses, eye, input, view } = this.game;
    const [victim, attacker] = [numbers.userid?.[0] ?? 0, numbers.attacker?.[0] ?? 0];
    const find = (id: number): Pose | undefined =>
      poses.find((pose) => pose.isOtherPlayer && pose.userId === id);
    if (name === "player_hurt" && victim === userId) {
      const from = find(attacker);
      hud.hurt(from && input.yaw - Math.atan2(from.y - eye[1], from.x - eye[0]) / RADIANS);
      sound.play("hurt");
    } else if (name === "player_hurt") {
      hud.markHit();
      sound.play("hit");
    } else if (name === "player_death") {
      this.reportDeath(victim, attacker, texts.weapon ?? "");
      const body = find(victim);
      if (body) view.effects.sparks([body.x, body.y, body.z + 44], playerColour(victim).linear, 16);
    }
  }

  scores(): Score[] {
    return PLACES.map((place) => ({
      name: this.scoreboard?.texts[`m_szName${place}`] ?? "",
      score: this.scoreboard?.numbers[`m_iScore${place}`]?.[0] ?? 0,
    })).filter(({ name }) => name);
  }

  /** The player's own result, in words. */
  tally(viewer: Pose): string {
    const count = (prop: string, noun: string): string[] =>
      (this.game.detailsOf(viewer)?.numbers[prop] ?? []).map(
        (it) => `${it} ${noun}${it === 1 ? "" : "s"}`,
      );
    return [...count("m_iFrags", "frag"), ...count("m_iDeaths", "death")].join(" · ");
  }

  private reportDeath(victim: number, attacker: number, weapon: string): void {
    const { names, hud, sound, userId, spectator } = this.game;
    // Only those who have been in view have names.
    const nameOf = (id: number): string => names.get(id) ?? `Player ${id}`;
    const killer = attacker === victim || attacker === 0 ? undefined : nameOf(attacker);
    const own = spectator.camera?.mode === "following" ? spectator.camera.target : userId;
    hud.addKill(killer, weapon, nameOf(victim), [victim, attacker].includes(own));
    if (victim === userId) {
      hud.announce(killer ? "Killed by " : "You died", killer);
    } else if (attacker === userId) {
      hud.announce("You killed ", nameOf(victim));
      sound.play("kill");
    }
  }

  private watchRifle(player: Pose): void {
    const { view, sound } = this.game;
    const count = this.game.detailsOf(player)?.numbers.m_nMuzzleFlashParity?.[0];
    const last = this.shotCounts.get(player.index);
    if (count === undefined || (last?.count === count && last.serial === player.serial)) return;
    this.shotCounts.set(player.index, { serial: player.serial, count });
    if (last?.serial !== player.serial) return;
    const eye: Vector = [player.x, player.y, player.z + player.eyeHeight];
    view.effects.muzzleFlash(this.showShot(eye, player.pitch, player.yaw, player.userId));
    sound.play("rifle", 100 + distance(eye, this.game.eye));
  }

  /** Returns where the muzzle is. */
  private showShot(eye: Vector, pitch: number, yaw: number, shooter: number): Vector {
    const way = direction(pitch, yaw);
    const muzzle = along(along(eye, way, 38), direction(50, yaw - 90), 14);
    const { end, player } = this.follow(eye, way, RIFLE_RANGE, shooter);
    this.game.view.effects.shot(muzzle, end, player && playerColour(player.userId).linear);
    return muzzle;
  }

  /** Where a ray meets the level or a player, as they are drawn. Only the player's own is worth the whole crowd. */
  private follow(
    start: Vector,
    way: Vector,
    range: number,
    ignored?: number,
  ): { end: Vector; player?: Pose; hasStruck: boolean } {
    let reach = range * (this.game.map?.trace(start, along(start, way, range)).fraction ?? 1);
    let player: Pose | undefined;
    const flatness = way[0] ** 2 + way[1] ** 2;
    const isOwn = ignored === this.game.userId;
    for (const pose of isOwn ? this.game.poses : this.game.inView) {
      // A camera has no user id, and stops no shot.
      if (pose.kind === Kind.Entity || pose.userId === ignored || !pose.userId) continue;
      const x = pose.x - start[0];
      const y = pose.y - start[1];
      const nearest = (x * way[0] + y * way[1]) / flatness;
      if (!(nearest > 0 && nearest < reach) || DEATHMATCH_LOOKS.isDead(pose)) continue;
      const height = start[2] + way[2] * nearest - pose.z;
      const isBeside = Math.hypot(x - way[0] * nearest, y - way[1] * nearest) > 18;
      if (!isBeside && height > 0 && height < pose.eyeHeight + 8) [reach, player] = [nearest, pose];
    }
    return { end: along(start, way, reach), player, hasStruck: reach < range };
  }

  private drawRocket(pose: Pose, rockets: Map<number, Rocket>): void {
    const { view, eye } = this.game;
    const key = pose.index * 0x10000 + pose.serial;
    const [x = 1, y = 0, z = 0] = this.game.detailsOf(pose)?.numbers.m_vecVelocity ?? [];
    const way = along([0, 0, 0], [x, y, z], 1 / (Math.hypot(x, y, z) || 1));
    const at: Vector = [pose.x, pose.y, pose.z];
    let lastPuff = this.rockets.get(key)?.lastPuff ?? at;
    const puffs = Math.min(Math.floor(distance(lastPuff, at) / TRAIL_SPACING), 8);
    const step = along([0, 0, 0], between(lastPuff, at), 1 / (puffs || 1));
    for (let puff = 0; puff < puffs; puff++) {
      lastPuff = along(lastPuff, step, 1);
      if (distance(lastPuff, eye) > 80) view.effects.trail(lastPuff);
    }
    // The player's own starts in the camera.
    if (distance(at, eye) > 40) view.things.rockets.place(at, way);
    rockets.set(key, { at, way, lastPuff });
  }

  /** A rocket also vanishes when it leaves the view, and then nothing is in its way. */
  private explode({ at, way }: Rocket): void {
    const { end, hasStruck } = this.follow(at, way, 2 * ROCKET_LEAD);
    if (!hasStruck && distance(at, this.game.eye) > 1500) return;
    const centre = hasStruck ? end : along(at, way, ROCKET_LEAD);
    this.game.view.effects.blast(centre);
    this.game.sound.play("blast", distance(centre, this.game.eye) / 4);
  }
}
