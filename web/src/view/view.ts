// The scene, its light and the camera.

import {
  DirectionalLight,
  FogExp2,
  HemisphereLight,
  PerspectiveCamera,
  Scene,
  Sphere,
  Vector2,
  Vector3,
  WebGLRenderer,
} from "three";
import type { Vector } from "../client/library";
import { along, direction } from "../vectors";
import { Crowd } from "./crowd";
import { Effects } from "./effects";
import { Level } from "./level";
import { GROUND_LIGHT, HORIZON, SKYLIGHT, SUN, SUNLIGHT } from "./palette";
import { Resolution } from "./resolution";
import { makeSky } from "./sky";
import { Solids } from "./solids";
import { Things } from "./things";
import { Weapon } from "./weapon";

const SHADOW_PIXELS = 2048;
/** From one corner of the largest world to the other. */
const FAR = 60_000;

/** Without one, smooth edges halve the frame rate. */
function hasGraphicsCard(): boolean {
  const context = document.createElement("canvas").getContext("webgl2");
  const info = context?.getExtension("WEBGL_debug_renderer_info");
  const name: unknown = info && context?.getParameter(info.UNMASKED_RENDERER_WEBGL);
  return !/SwiftShader|llvmpipe|Basic Render/.test(String(name));
}

export class View {
  readonly crowd = new Crowd();
  readonly things = new Things();
  readonly solids = new Solids();
  readonly effects = new Effects();
  readonly weapon = new Weapon();
  readonly resolution: Resolution;
  /** All that is in the level. It is hidden outside the game. */
  private readonly actors = [this.crowd, this.things, this.solids, this.effects, this.weapon];
  private readonly camera = new PerspectiveCamera(70, 1, 4, FAR);
  private readonly scene = new Scene();
  private readonly level = new Level();
  private readonly sun = new DirectionalLight(SUNLIGHT, 2.1);
  private readonly fog = new FogExp2(HORIZON);
  private readonly renderer: WebGLRenderer;
  private readonly size = new Vector2();
  private readonly point = new Vector3();

  /** Throws if the browser has no WebGL. */
  constructor(canvas: HTMLCanvasElement) {
    this.renderer = new WebGLRenderer({ canvas, antialias: hasGraphicsCard() });
    this.resolution = new Resolution(this.renderer);
    // Only the level casts shadows, so they are drawn once.
    Object.assign(this.renderer.shadowMap, { enabled: true, autoUpdate: false });
    canvas.addEventListener(
      "webglcontextrestored",
      () => (this.renderer.shadowMap.needsUpdate = true),
    );
    this.sun.castShadow = true;
    this.sun.shadow.mapSize.setScalar(SHADOW_PIXELS);
    const ambient = new HemisphereLight(SKYLIGHT, GROUND_LIGHT, 2.2);
    ambient.position.set(-0.35, 0.2, 1);
    this.camera.up.set(0, 0, 1);
    this.camera.add(this.weapon);
    this.scene.fog = this.fog;
    this.scene.add(makeSky(), ambient, this.sun, this.sun.target, this.level, this.camera);
    this.scene.add(this.crowd, this.things, this.solids, this.effects);
    addEventListener("resize", () => this.resize());
    this.resize();
  }

  setLevel(triangles: Float32Array): void {
    this.level.build(triangles);
    const { center, radius } = this.level.geometry.boundingSphere ?? new Sphere();
    const reach = Math.max(radius, 1024);
    this.sun.target.position.copy(center);
    this.sun.position.copy(center).addScaledVector(SUN, reach);
    const { shadow } = this.sun;
    const sides = { left: -reach, right: reach, bottom: -reach, top: reach };
    Object.assign(shadow.camera, sides, { near: 0, far: 2 * reach }).updateProjectionMatrix();
    shadow.normalBias = (3 * reach) / SHADOW_PIXELS;
    this.fog.density = 0.3 / Math.max(reach, 3000);
    this.renderer.shadowMap.needsUpdate = true;
  }

  showActors(areShown: boolean): void {
    for (const actor of this.actors) actor.visible = areShown;
  }

  look(eye: Vector, pitch: number, yaw: number): void {
    this.camera.position.set(...eye);
    this.camera.lookAt(...along(eye, direction(pitch, yaw), 100));
    // For `project`. The weapon, which is its child, can wait until the scene is drawn.
    this.camera.updateWorldMatrix(false, false);
  }

  /** Where a point is in the window, in pixels, if it is in it. */
  project(point: Vector): { x: number; y: number } | undefined {
    const { x, y, z } = this.point.fromArray(point).project(this.camera);
    if (Math.max(Math.abs(x), Math.abs(y), Math.abs(z)) >= 1) return undefined;
    return {
      x: Math.round(((1 + x) * this.size.x) / 2),
      y: Math.round(((1 - y) * this.size.y) / 2),
    };
  }

  draw(): void {
    this.renderer.render(this.scene, this.camera);
  }

  private resize(): void {
    this.size.set(innerWidth, innerHeight);
    this.renderer.setSize(innerWidth, innerHeight, false);
    this.camera.aspect = innerWidth / Math.max(innerHeight, 1);
    this.camera.updateProjectionMatrix();
  }
}
