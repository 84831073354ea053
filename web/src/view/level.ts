// A level drawn from its solids alone. A grid gives scale and speed, colour tells floors from
// walls and one height from another, and the sun's shadows give depth.

import {
  BufferAttribute,
  BufferGeometry,
  CanvasTexture,
  Color,
  FrontSide,
  Mesh,
  MeshLambertMaterial,
  RepeatWrapping,
  SRGBColorSpace,
  Triangle,
  Vector3,
} from "three";
import { context2d } from "../dom";

/** Units that the texture covers. It has four tiles each way. */
const TEXTURE_UNITS = 256;
const TEXTURE_PIXELS = 512;
/** A steeper surface cannot be stood on. */
const MIN_FLOOR_NORMAL = 0.7;

const FLOORS = ["#e0cdb0", "#e8a15c", "#8fc7b5", "#d9b8c4"].map((css) => new Color(css));
const RAMP = new Color("#e8b878");
const WALL = new Color("#5f9ccc");
const CEILING = new Color("#9aa0b0");

export class Level extends Mesh<BufferGeometry, MeshLambertMaterial> {
  constructor() {
    super(
      new BufferGeometry(),
      new MeshLambertMaterial({ map: tiles(), vertexColors: true, shadowSide: FrontSide }),
    );
    this.castShadow = this.receiveShadow = true;
  }

  /** `corners` has nine numbers for each triangle. */
  build(corners: Float32Array): void {
    const [normals, colours] = [new Float32Array(corners.length), new Float32Array(corners.length)];
    const places = new Float32Array((corners.length / 3) * 2);
    const [triangle, normal, across, up] = [
      new Triangle(),
      new Vector3(),
      new Vector3(),
      new Vector3(),
    ];
    const points = [triangle.a, triangle.b, triangle.c];
    for (let first = 0; first < corners.length / 3; first += 3) {
      points.forEach((point, corner) => point.fromArray(corners, 3 * (first + corner)));
      triangle.getNormal(normal);
      if (Math.abs(normal.z) > MIN_FLOOR_NORMAL) {
        across.set(1, 0, 0);
        up.set(0, 1, 0);
      } else {
        across.set(-normal.y, normal.x, 0).normalize();
        up.set(0, 0, 1);
      }
      const colour = colourOf(normal, triangle.a.z);
      points.forEach((point, corner) => {
        const vertex = first + corner;
        normal.toArray(normals, 3 * vertex);
        colour.toArray(colours, 3 * vertex);
        places.set([point.dot(across) / TEXTURE_UNITS, point.dot(up) / TEXTURE_UNITS], 2 * vertex);
      });
    }
    this.geometry.dispose();
    this.geometry = new BufferGeometry()
      .setAttribute("position", new BufferAttribute(corners, 3))
      .setAttribute("normal", new BufferAttribute(normals, 3))
      .setAttribute("color", new BufferAttribute(colours, 3))
      .setAttribute("uv", new BufferAttribute(places, 2));
    this.geometry.computeBoundingSphere();
  }
}

function colourOf(normal: Vector3, height: number): Color {
  if (normal.z > 0.999)
    return FLOORS.at(Math.ceil(Math.round(height) / 64) % FLOORS.length) ?? WALL;
  if (normal.z > MIN_FLOOR_NORMAL) return RAMP;
  return normal.z < -MIN_FLOOR_NORMAL ? CEILING : WALL;
}

function tiles(): CanvasTexture {
  const canvas = document.createElement("canvas");
  canvas.width = canvas.height = TEXTURE_PIXELS;
  const [context, tile] = [context2d(canvas), TEXTURE_PIXELS / 4];
  context.fillStyle = "#bdbdbd";
  context.fillRect(0, 0, TEXTURE_PIXELS, TEXTURE_PIXELS);
  for (let number = 0; number < 16; number++) {
    context.fillStyle = `hsl(0 0% ${100 - ((number * 7) % 5) * 1.5}%)`;
    context.fillRect((number % 4) * tile + 1, (number >> 2) * tile + 1, tile - 2, tile - 2);
  }
  context.strokeStyle = "#a8a8a8";
  context.lineWidth = 6;
  context.strokeRect(0, 0, TEXTURE_PIXELS, TEXTURE_PIXELS);
  const texture = new CanvasTexture(canvas);
  texture.wrapS = texture.wrapT = RepeatWrapping;
  texture.colorSpace = SRGBColorSpace;
  texture.anisotropy = 4;
  return texture;
}
