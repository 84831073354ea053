// Tracers, sparks, smoke and blasts: all are particles that fly straight or fall, and end.

import { BoxGeometry, Color, Group, IcosahedronGeometry, MeshBasicMaterial } from "three";
import type { Vector } from "../client/library";
import { along, between } from "../vectors";
import { Batch } from "./batch";

/** More are not shown. */
const MAX_PARTICLES = 1024;
const TRACER_SPEED = 4500;
const TRACER_LENGTH = 150;
const GRAVITY = 700;

const FIRE = new Color("#ffe9a0");
const EMBER = new Color("#ff6a1f");
const SMOKE = new Color("#d8d4d0");

interface Particle {
  start: Vector;
  velocity: Vector;
  /** A streak lies along its way, and falls if it is a spark. Without a length, it is a puff. */
  length?: number;
  falls?: boolean;
  width: number;
  colours: [Color, Color];
  /** Below zero until it appears. */
  age: number;
  life: number;
}

function scatter(speed: number): Vector {
  const part = (): number => (2 * Math.random() - 1) * speed;
  return [part(), part(), part()];
}

export class Effects extends Group {
  private particles: Particle[] = [];
  private readonly streaks = new Batch(new BoxGeometry(), new MeshBasicMaterial(), MAX_PARTICLES);
  private readonly puffs = new Batch(
    new IcosahedronGeometry(1, 1),
    new MeshBasicMaterial({ transparent: true, opacity: 0.75, depthWrite: false }),
    MAX_PARTICLES,
  );
  private readonly colour = new Color();

  constructor() {
    super();
    this.add(this.streaks, this.puffs);
  }

  /** A shot, with sparks of `impact`'s colour where it ends. */
  shot(muzzle: Vector, end: Vector, impact = EMBER): void {
    const way = between(muzzle, end);
    const range = Math.max(Math.hypot(...way), 1);
    const [length, flight] = [Math.min(TRACER_LENGTH, range / 2), range / TRACER_SPEED];
    const life = Math.max(flight, 0.06);
    const [start, velocity] = [
      along(muzzle, way, length / 2 / range),
      along([0, 0, 0], way, (1 - length / range) / life),
    ];
    this.emit({ start, velocity, length, width: 0.8, colours: [FIRE, FIRE], age: 0, life });
    this.sparks(end, impact, 5, flight);
  }

  muzzleFlash(muzzle: Vector): void {
    const colours: [Color, Color] = [FIRE, EMBER];
    this.emit({ start: muzzle, velocity: [0, 0, 0], width: 7, colours, age: 0, life: 0.09 });
  }

  sparks(start: Vector, colour: Color, count: number, delay = 0): void {
    for (let spark = 0; spark < count; spark++) {
      const velocity = along(scatter(90 + 5 * count), [0, 0, 1], 130);
      const shape = { length: 3, width: 2.5, falls: true };
      this.emit({ start, velocity, ...shape, colours: [colour, colour], age: -delay, life: 0.45 });
    }
  }

  trail(start: Vector): void {
    this.emit({
      start,
      velocity: scatter(14),
      width: 7,
      colours: [EMBER, SMOKE],
      age: 0,
      life: 0.55,
    });
  }

  blast(start: Vector): void {
    for (let puff = 0; puff < 12; puff++) {
      const [width, life] = [35 + 35 * Math.random(), 0.35 + 0.3 * Math.random()];
      this.emit({ start, velocity: scatter(170), width, colours: [FIRE, EMBER], age: 0, life });
    }
    this.sparks(start, FIRE, 36);
  }

  update(elapsed: number): void {
    this.streaks.begin();
    this.puffs.begin();
    for (const { start, velocity, length, falls, width, colours, age, life } of this.particles) {
      if (age < 0) continue;
      const place = along(start, velocity, age);
      const share = age / life;
      this.colour.lerpColors(colours[0], colours[1], Math.min(1, 2 * share));
      if (length === undefined) {
        const size = width * Math.sin(Math.PI * (0.15 + 0.85 * share));
        this.puffs.place(place, velocity, size, size, this.colour);
      } else {
        place[2] -= falls ? (GRAVITY * age * age) / 2 : 0;
        this.streaks.place(place, velocity, length, width, this.colour);
      }
    }
    // After drawing, so that even a slow browser shows each particle once.
    this.particles = this.particles.filter((particle) => (particle.age += elapsed) < particle.life);
  }

  private emit(particle: Particle): void {
    if (this.particles.length < MAX_PARTICLES) this.particles.push(particle);
  }
}
