// What the player sees in each frame, of any game on Headwater.

import { Button, type ClientEvent, EventKind } from "./client/client";
import type { Library, Vector } from "./client/library";
import { LevelMap } from "./client/map";
import { Kind, type Pose, Poses } from "./client/pose";
import { DEATHMATCH_LOOKS, Deathmatch } from "./deathmatch";
import { Hud } from "./hud/hud";
import { Labels } from "./hud/labels";
import { Minimap } from "./hud/minimap";
import type { Input } from "./input";
import type { EntityDetails, Frame, LevelSource, Tick } from "./net/messages";
import type { Sound } from "./sound";
import { Spectator } from "./spectator";
import { seconds } from "./stopwatch";
import { along, between, direction, distance } from "./vectors";
import type { Looks } from "./view/crowd";
import type { View } from "./view/view";

/** The panels are not worth a whole frame rate. */
const PANEL_INTERVAL = 0.15;
/** A longer move in one tick is a teleport, through which the camera does not glide. */
const MAX_GLIDE = 256;
const DEAD_EYE_HEIGHT = 14;
const SILENCE_WORTH_TELLING = 1.5;

/** Only the game knows what its tags mean, so each gets a colour. Near players have none. */
const PLAIN_LOOKS: Looks = {
  isDead: (player) => player.kind === Kind.Player && player.health <= 0,
  colourOf: (player) => player.tag,
};

/** What stands for a level that cannot be shown: a floor as wide as the world. */
const PLAIN_FLOOR = Float32Array.from(
  [-1, -1, 0, 1, -1, 0, 1, 1, 0, -1, -1, 0, 1, 1, 0, -1, 1, 0],
  (corner) => corner * 16_384,
);

export class Game {
  readonly hud = new Hud();
  map?: LevelMap;
  private readonly poseArray = new Poses();
  /** As of the last frame. */
  readonly poses = this.poseArray.list;
  /** Those of them that are not distant. */
  inView: Pose[] = [];
  eye: Vector = [0, 0, 0];
  /** A spectator has none. */
  userId = -1;
  readonly spectator: Spectator;
  /** Of all who have been in view in this level, by user id. Those have 16 bits. */
  readonly names = new Map<number, string>();

  private readonly deathmatch = new Deathmatch(this);
  private readonly labels: Labels;
  private readonly minimap = new Minimap();
  private mapProblem = "";
  /** The map as it was loaded. `map` is this one, unless it has a handle of its own. */
  private wholeMap: LevelMap | undefined;
  private ownsMap = false;
  private hasDynamicBrushes = false;
  private health = 0;
  private title = "";
  /** By entity index. */
  private readonly details = new Map<number, EntityDetails>();
  /** The predicted eye before and after the last command. */
  private glide?: { from: Vector; to: Vector; tick: Tick };
  private heard = { snapshots: 0, time: 0 };
  private panelsDue = 0;

  constructor(
    private readonly library: Library,
    readonly view: View,
    readonly input: Input,
    readonly sound: Sound,
  ) {
    this.labels = new Labels(view);
    this.spectator = new Spectator(this);
  }

  /** The worker has the map too, to predict on. This copy is to draw and to trace through. */
  setLevel(source: LevelSource): void {
    this.wholeMap?.free();
    [this.wholeMap, this.mapProblem] = [undefined, ""];
    if ("problem" in source) this.mapProblem = source.problem;
    else if (source.file) this.wholeMap = LevelMap.load(this.library, source.name, source.file);
    else this.wholeMap = LevelMap.builtin(this.library, source.name);
    this.showLevel();
  }

  private showLevel(): void {
    if (this.ownsMap) this.map?.free();
    this.ownsMap = this.hasDynamicBrushes;
    this.map = this.ownsMap ? this.wholeMap?.withoutDynamicBrushes() : this.wholeMap;
    const triangles = this.map?.triangles() ?? PLAIN_FLOOR;
    this.view.setLevel(triangles);
    this.minimap.setLevel(triangles);
  }

  /** Returns what the console should say of the event. */
  handleEvent(event: ClientEvent): string | undefined {
    const { numbers, texts } = event;
    switch (event.kind) {
      case EventKind.LevelLoading:
        this.deathmatch.reset();
        this.names.clear();
        this.glide = undefined;
        this.inView = [];
        this.title = [texts.hostName, texts.map].join(" · ");
        return `Loading ${this.title}`;
      case EventKind.InGame:
        if (this.hasDynamicBrushes !== (numbers.dynamicBrushes?.[0] === 1)) {
          this.hasDynamicBrushes = !this.hasDynamicBrushes;
          this.showLevel();
        }
        return undefined;
      case EventKind.SetAngles:
        this.input.turn(numbers.angles ?? [], numbers.relative?.[0] === 1);
        return undefined;
      case EventKind.Chat: {
        const name = `${numbers.is_team?.[0] ? "(Team) " : ""}${texts.name ?? ""}`;
        this.hud.addChat(name, texts.text ?? "");
        return `${name}: ${texts.text ?? ""}`;
      }
      case EventKind.Print:
        // A player who is muted, say, has to learn so without opening the console.
        this.hud.addNotice(texts.text ?? "");
        return texts.text;
      case EventKind.Game:
        if (!document.hidden) this.deathmatch.handleEvent(event);
        return undefined;
      default:
        return texts.text ?? texts.reason;
    }
  }

  handleTick(tick: Tick): void {
    const [to, last] = [tick.eye, this.glide?.to];
    this.glide = to && { from: last && distance(last, to) < MAX_GLIDE ? last : to, to, tick };
    if (this.deathmatch.isPlayed && this.health > 0) this.deathmatch.fire(tick.buttons, tick.time);
  }

  handleFrame(frame: Frame): void {
    this.poseArray.set(frame.poses);
    const firstDistant = this.poses.findIndex((pose) => pose.kind === Kind.Distant);
    this.inView = this.poses.slice(0, firstDistant < 0 ? undefined : firstDistant);
    for (const [index, details] of frame.details ?? []) this.details.set(index, details);
    for (const [userId, name] of frame.names ?? []) this.names.set(userId, name);
    if (!frame.report) return;
    this.spectator.setCamera(frame.report.camera);
    const { snapshots } = frame.report.status;
    if (snapshots !== this.heard.snapshots) this.heard = { snapshots, time: seconds() };
  }

  detailsOf(pose: Pose): EntityDetails | undefined {
    return this.details.get(pose.index);
  }

  /** Brings the scene and the panels up to date. It draws nothing of the scene. */
  update(elapsed: number): void {
    const { poses, inView, view, input } = this;
    const now = seconds();
    const viewer = inView.find((pose) => pose.kind === Kind.Viewer);
    if (!viewer) return;
    const { camera } = this.spectator;
    const followed = camera && this.spectator.followed();
    [this.userId, this.health] = camera ? [-1, 0] : [viewer.userId, viewer.health];
    this.eye = followed ? this.spectator.eyeWith(followed, elapsed) : this.eyeAt(now, viewer);
    view.look(this.eye, input.pitch, input.yaw);

    view.things.begin();
    const unknown = this.deathmatch.draw(inView, now);
    const solids = [];
    for (const pose of unknown) {
      const shape = this.detailsOf(pose)?.shape;
      if (shape) solids.push({ pose, shape });
      else view.things.crates.place([pose.x, pose.y, pose.z], direction(0, pose.yaw));
    }
    view.solids.update(solids);
    const looks = this.deathmatch.isPlayed ? DEATHMATCH_LOOKS : PLAIN_LOOKS;
    view.crowd.update(poses, looks, elapsed);
    view.effects.update(elapsed);
    view.weapon.visible = this.health > 0 && this.deathmatch.isPlayed;
    view.weapon.update(viewer.isOnGround ? (this.glide?.tick.speed ?? 0) : 0, elapsed);
    this.hud.setHealth(camera ? 100 : viewer.health);
    this.hud.showScores(input.isHeld(Button.ShowScores));
    if (now >= this.panelsDue) {
      this.chooseLabels(unknown, looks);
      this.updatePanels(now, viewer, looks);
    }
    this.labels.move(inView);
  }

  private eyeAt(now: number, viewer: Pose): Vector {
    const { glide } = this;
    const height = viewer.health > 0 ? viewer.eyeHeight : DEAD_EYE_HEIGHT;
    // A camera's origin is its eye.
    if (!glide) return [viewer.x, viewer.y, viewer.z + (this.spectator.camera ? 0 : height)];
    const share = Math.min((now - glide.tick.time) / glide.tick.interval, 1);
    const eye = along(glide.from, between(glide.from, glide.to), share);
    return along(eye, [0, 0, 1], height - viewer.eyeHeight);
  }

  private chooseLabels(unknown: Pose[], looks: Looks): void {
    const players = this.inView.filter((pose) => pose.kind === Kind.Player && !looks.isDead(pose));
    const labels = [
      ...players.map((pose) => ({ pose, text: this.names.get(pose.userId) })),
      ...unknown.map((pose) => ({ pose, text: this.detailsOf(pose)?.className })),
    ];
    this.labels.choose(labels, this.eye, this.map);
  }

  private updatePanels(now: number, viewer: Pose, looks: Looks): void {
    const { hud, poses } = this;
    this.panelsDue = now + PANEL_INTERVAL;
    this.minimap.update(poses, looks, this.eye, this.input.yaw);
    const crowd = poses.reduce((count, pose) => count + Number(pose.isOtherPlayer), 0);
    const { camera } = this.spectator;
    if (camera) this.spectator.updateBar();
    const tally = camera ? "" : this.deathmatch.tally(viewer);
    hud.setLine("crowd-size", String(crowd));
    hud.setLine("tally", tally);
    if (this.input.isHeld(Button.ShowScores)) {
      hud.setScores(
        this.title,
        this.deathmatch.scores(),
        tally
          ? `You: ${tally}`
          : this.deathmatch.isPlayed
            ? ""
            : "This game sends no scores that the page can read.",
      );
    }
    const isSilent = now - this.heard.time > SILENCE_WORTH_TELLING;
    hud.setLine("notice", isSilent ? "Waiting for the server…" : this.mapProblem);
  }
}
