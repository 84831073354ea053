// The built page's wasm client, outside a browser.

import { webcrypto } from "node:crypto";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { Client } from "../src/client/client";
import { Library } from "../src/client/library";
import { WEB } from "./programs";

export async function wasmClient(): Promise<Client> {
  const assets = join(WEB, "dist/assets");
  const file = readdirSync(assets).find((name) => name.endsWith(".wasm")) ?? "";
  const module = await WebAssembly.compile(new Uint8Array(readFileSync(join(assets, file))));
  return new Client(await Library.load(module, webcrypto as Crypto));
}
