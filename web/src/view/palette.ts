import { Color, Vector3 } from "three";

export const ZENITH = new Color("#2a72d8");
export const HORIZON = new Color("#f7c9a0");
export const SUNLIGHT = new Color("#ffe2b8");
export const SKYLIGHT = new Color("#c0d4ff");
export const GROUND_LIGHT = new Color("#b98d72");
/** The way to the sun. No axis has the same share, so that each side of a box has its own shade. */
export const SUN = new Vector3(0.56, 0.33, 0.76).normalize();

const PLAYERS = [
  "#ff4d4d",
  "#ff9d2e",
  "#ffd92e",
  "#3ddc6b",
  "#1fc8e3",
  "#3d7bff",
  "#b05cff",
  "#ff5cb8",
];

export interface PlayerColour {
  /** As four bytes of an `ImageData`, read as one little-endian word. */
  pixel: number;
  linear: Color;
}

const PLAYER_COLOURS: PlayerColour[] = PLAYERS.map((css) => {
  const linear = new Color(css);
  const rgb = linear.getHex();
  return { pixel: 0xff000000 | ((rgb & 0xff) << 16) | (rgb & 0xff00) | (rgb >> 16), linear };
});

export function playerColour(number: number): PlayerColour {
  return PLAYER_COLOURS[number % PLAYER_COLOURS.length] as PlayerColour;
}
