// Every other player, near or distant, in one draw call, and their shadows in another. The vertex
// shader swings legs, ducks, aims and falls, so that a player costs the script 16 numbers.

import {
  type BufferGeometry,
  CircleGeometry,
  DynamicDrawUsage,
  Group,
  InstancedBufferGeometry,
  InstancedInterleavedBuffer,
  InterleavedBufferAttribute,
  Mesh,
  ShaderMaterial,
  UniformsLib,
  UniformsUtils,
} from "three";
import { Kind, type Pose } from "../client/pose";
import { RADIANS } from "../vectors";
import { GROUND_LIGHT, SKYLIGHT, SUN, SUNLIGHT, playerColour } from "./palette";
import { type Box, model } from "./shapes";

/** The nearest are drawn if there are more. */
const MAX_PLAYERS = 16_384;
/**
 * Four floats each. `place`: x, y, z, yaw. `paint`: red, green, blue, flash. `motion`: stride, pitch,
 * duck, fall. `presence`: opacity, shadow, pace.
 */
const ATTRIBUTES = ["place", "paint", "motion", "presence"];
const FLOATS = 4 * ATTRIBUTES.length;
const RUNNING_SPEED = 250;
const STRIDE_UNITS = 150;
const FALL_SECONDS = 0.35;
const FLASH_SECONDS = 0.25;

/** What moves a box, and whether it takes the player's colour. */
const [STILL, LEFT_LEG, RIGHT_LEG, AIM] = [0, 1, -1, 2];
const BODY: Box[] = [
  { size: [8, 8, 30], at: [0, 5.5, 15], colour: "#707070", part: [LEFT_LEG, 1] },
  { size: [8, 8, 30], at: [0, -5.5, 15], colour: "#707070", part: [RIGHT_LEG, 1] },
  { size: [12, 21, 25], at: [0, 0, 42.5], colour: "#fff", part: [STILL, 1] },
  { size: [6, 14, 17], at: [-9, 0, 45], colour: "#39415a", part: [STILL, 0] },
  { size: [14, 14, 14], at: [0, 0, 64], colour: "#f3f1ec", part: [AIM, 0] },
  { size: [5, 15, 5], at: [5.5, 0, 64.5], colour: "#141a2e", part: [AIM, 0] },
  { size: [16, 6, 6], at: [5, -13, 48], colour: "#ddd", part: [AIM, 1] },
  { size: [16, 6, 6], at: [5, 13, 48], colour: "#ddd", part: [AIM, 1] },
  { size: [28, 4, 6], at: [22, -8, 50], colour: "#23283a", part: [AIM, 0] },
];

const BODY_VERTEX = `
  attribute vec4 place, paint, motion, presence;
  attribute vec3 color;
  attribute vec2 part;
  uniform vec3 sun, sunlight, skylight, groundLight;
  varying vec4 shade;
  #include <fog_pars_vertex>
  vec2 turn(vec2 point, float angle) {
    return mat2(cos(angle), sin(angle), -sin(angle), cos(angle)) * point;
  }
  void main() {
    vec3 point = position, facing = normal;
    bool aims = part.x > 1.5;
    float fall = motion.w * motion.w, swing = 0.75 * presence.z * sin(6.2832 * motion.x);
    float angle = aims ? -0.6 * motion.y : part.x * swing;
    vec2 joint = vec2(0.0, aims ? 54.0 : 30.0);
    point.xz = turn(point.xz - joint, angle) + joint;
    point.z *= 1.0 - 0.5 * motion.z;
    point.xz = turn(point.xz, 1.5 * fall) + vec2(0.0, 7.0 * fall);
    point.xy = turn(point.xy, place.w);
    facing.xz = turn(facing.xz, angle + 1.5 * fall);
    facing.xy = turn(facing.xy, place.w);

    vec3 light = 0.75 * mix(groundLight, skylight, 0.6 + 0.4 * facing.z);
    light += 0.8 * sunlight * max(dot(facing, sun), 0.0);
    vec3 surface = color * mix(vec3(1.0), paint.rgb, part.y) * (1.0 - 0.6 * fall);
    // Players pass through each other, and one who is in the camera must not blind it.
    float clearance = smoothstep(24.0, 56.0, distance(place.xyz + vec3(0, 0, 56), cameraPosition));
    shade = vec4(mix(surface * light, vec3(1.0, 0.9, 0.8), paint.a), presence.x * clearance);
    vec4 mvPosition = viewMatrix * vec4(place.xyz + point, 1.0);
    gl_Position = projectionMatrix * mvPosition;
    #include <fog_vertex>
  }`;

// Fading by leaving out pixels needs no sorting.
const BODY_FRAGMENT = `
  varying vec4 shade;
  #include <fog_pars_fragment>
  void main() {
    if (shade.a <= fract(dot(gl_FragCoord.xy, vec2(0.7549, 0.5698)))) discard;
    gl_FragColor = vec4(shade.rgb, 1.0);
    #include <colorspace_fragment>
    #include <fog_fragment>
  }`;

const SHADOW_VERTEX = `
  attribute vec4 place, presence;
  varying float darkness;
  void main() {
    darkness = presence.x * presence.y * 0.6 * (1.0 - length(position.xy));
    gl_Position = projectionMatrix * viewMatrix * vec4(place.xyz + 26.0 * position + vec3(0, 0, 1), 1.0);
  }`;

const SHADOW_FRAGMENT = `
  varying float darkness;
  void main() { gl_FragColor = vec4(0.05, 0.05, 0.15, darkness); }`;

/** What is kept of each player from one frame to the next, as floats by user id. */
const [LAST_X, LAST_Y, STRIDE, PACE, DUCK, FALL, FLASH, HEALTH] = [0, 1, 2, 3, 4, 5, 6, 7];
const KEPT_FLOATS = 8;

/** How a game shows its players. */
export interface Looks {
  isDead: (player: Pose) => boolean;
  /** A number for `playerColour`. */
  colourOf: (player: Pose) => number;
}

export class Crowd extends Group {
  private readonly instances = new InstancedInterleavedBuffer(
    new Float32Array(MAX_PLAYERS * FLOATS),
    FLOATS,
  );
  private readonly geometries: InstancedBufferGeometry[] = [];
  private readonly kept = new Float32Array(KEPT_FLOATS << 16);

  constructor() {
    super();
    this.instances.setUsage(DynamicDrawUsage);
    const lights = {
      sun: { value: SUN },
      sunlight: { value: SUNLIGHT },
      skylight: { value: SKYLIGHT },
      groundLight: { value: GROUND_LIGHT },
    };
    this.addMesh(
      model(BODY),
      new ShaderMaterial({
        uniforms: UniformsUtils.merge([UniformsLib.fog, lights]),
        fog: true,
        vertexShader: BODY_VERTEX,
        fragmentShader: BODY_FRAGMENT,
      }),
    );
    this.addMesh(
      new CircleGeometry(1, 8),
      new ShaderMaterial({
        transparent: true,
        depthWrite: false,
        vertexShader: SHADOW_VERTEX,
        fragmentShader: SHADOW_FRAGMENT,
      }),
    );
  }

  update(poses: readonly Pose[], looks: Looks, elapsed: number): void {
    const [floats, { kept }] = [this.instances.array, this];
    const [ease, fullStep] = [Math.min(1, 12 * elapsed), RUNNING_SPEED * elapsed + 1e-6];
    let at = 0;
    for (const pose of poses) {
      if (!pose.isOtherPlayer || at === floats.length) continue;
      const own = (pose.userId & 0xffff) * KEPT_FLOATS;
      const { x, y, pitch, health } = pose;
      const step = Math.sqrt(
        (x - (kept[own + LAST_X] ?? 0)) ** 2 + (y - (kept[own + LAST_Y] ?? 0)) ** 2,
      );
      const stride = (kept[own + STRIDE] ?? 0) + step / STRIDE_UNITS;
      const pace = kept[own + PACE] ?? 0;
      const duck = kept[own + DUCK] ?? 0;
      const flash = Math.max(0, (kept[own + FLASH] ?? 0) - elapsed / FLASH_SECONDS);
      const fall = looks.isDead(pose) ? (kept[own + FALL] ?? 0) + elapsed / FALL_SECONDS : 0;
      const isHit = pose.kind === Kind.Player && health < (kept[own + HEALTH] ?? 0);
      const colour = playerColour(looks.colourOf(pose)).linear;
      kept[own + HEALTH] = health;
      floats[at++] = kept[own + LAST_X] = x;
      floats[at++] = kept[own + LAST_Y] = y;
      floats[at++] = pose.z;
      floats[at++] = pose.yaw * RADIANS;
      floats[at++] = colour.r;
      floats[at++] = colour.g;
      floats[at++] = colour.b;
      floats[at++] = kept[own + FLASH] = isHit ? 0.8 : flash;
      floats[at++] = kept[own + STRIDE] = stride - Math.floor(stride);
      floats[at++] = (pitch > 180 ? pitch - 360 : pitch) * RADIANS;
      floats[at++] = kept[own + DUCK] = duck + ((pose.isDucking ? 1 : 0) - duck) * ease;
      floats[at++] = kept[own + FALL] = Math.min(1, fall);
      floats[at++] = pose.opacity;
      floats[at++] = pose.isOnGround || pose.kind === Kind.Distant ? 1 : 0;
      floats[at] = kept[own + PACE] = pace + (Math.min(1, step / fullStep) - pace) * ease;
      at += 2;
    }
    for (const geometry of this.geometries) geometry.instanceCount = at / FLOATS;
    this.instances.clearUpdateRanges();
    this.instances.addUpdateRange(0, at);
    this.instances.needsUpdate = at > 0;
  }

  private addMesh(shape: BufferGeometry, material: ShaderMaterial): void {
    const geometry = new InstancedBufferGeometry();
    geometry.index = shape.index;
    geometry.attributes = shape.attributes;
    geometry.instanceCount = 0;
    ATTRIBUTES.forEach((name, number) =>
      geometry.setAttribute(name, new InterleavedBufferAttribute(this.instances, 4, 4 * number)),
    );
    const mesh = new Mesh(geometry, material);
    mesh.frustumCulled = false;
    this.geometries.push(geometry);
    this.add(mesh);
  }
}
