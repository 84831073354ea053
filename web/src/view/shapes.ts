// Models made of coloured boxes. x is forward, y is to the left and z is up.

import { BoxGeometry, type BufferGeometry, Color, Float32BufferAttribute } from "three";
import { mergeGeometries } from "three/addons/utils/BufferGeometryUtils.js";
import type { Vector } from "../client/library";

export interface Box {
  size: Vector;
  at: Vector;
  colour: string;
  /** Numbers that a shader gets for each of the box's vertices, as the attribute `part`. */
  part?: [number, number];
}

export function model(boxes: Box[]): BufferGeometry {
  return mergeGeometries(
    boxes.map(({ size, at, colour, part = [0, 0] }) => {
      const box = new BoxGeometry(...size).translate(...at).deleteAttribute("uv");
      const everywhere = (values: number[]): Float32BufferAttribute => {
        const copies = Array.from({ length: box.getAttribute("position").count }, () => values);
        return new Float32BufferAttribute(copies.flat(), values.length);
      };
      box.setAttribute("color", everywhere(new Color(colour).toArray()));
      return box.setAttribute("part", everywhere(part));
    }),
  );
}
