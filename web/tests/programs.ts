// The real server, gateway and bots, from the folder that HEADWATER_BIN names.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

/** How long anything may take on a loaded machine. */
export const TIMEOUT_MS = 60_000;
export const WEB = fileURLToPath(new URL("..", import.meta.url));

const BIN = process.env.HEADWATER_BIN ?? join(WEB, "../target/release");

/** Where a server leaves its key and its bans. */
const HOME = mkdtempSync(join(tmpdir(), "headwater-"));
process.on("exit", () => rmSync(HOME, { recursive: true }));

/** Asks until `probe` has an answer. */
export async function eventually<T>(
  what: string,
  probe: () => T | Promise<T>,
): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + TIMEOUT_MS; Date.now() < deadline;) {
    const answer = await probe();
    if (answer) return answer;
    await sleep(50);
  }
  throw new Error(`Gave up waiting until ${what}.`);
}

const running = new Set<Program>();

export async function stopPrograms(): Promise<void> {
  await Promise.all([...running].map((program) => program.stop("SIGKILL")));
}

export class Program {
  readonly child: ChildProcessWithoutNullStreams;
  private readonly lines: string[] = [];
  private readonly closed: Promise<unknown>;

  constructor(name: string, words: string, ...more: string[]) {
    this.child = spawn(join(BIN, name), [...words.split(" ").filter(Boolean), ...more], {
      cwd: HOME,
    });
    this.closed = once(this.child, "close");
    for (const input of [this.child.stdout, this.child.stderr]) {
      createInterface({ input }).on("line", (line) => this.lines.push(line));
    }
    running.add(this);
  }

  /** Reads on to the next line that matches, and returns the pattern's groups. */
  async expect(pattern: RegExp): Promise<string[]> {
    const found = (): number => this.lines.findIndex((line) => pattern.test(line)) + 1;
    const count = await eventually(String(pattern), found).catch((cause: unknown) => {
      throw new Error(this.lines.join("\n"), { cause });
    });
    return pattern.exec(this.lines.splice(0, count).pop() ?? "")?.slice(1) ?? [];
  }

  type(line: string): void {
    this.child.stdin.write(`${line}\n`);
  }

  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
    running.delete(this);
    this.child.kill(signal);
    await this.closed;
  }
}

export interface Server {
  program: Program;
  ip: string;
  port: number;
  metrics: string;
}

/** On a free port of `ip`, trusting a gateway there, unless `words` say otherwise. */
export async function startServer(ip: string, words = "", name = "headwater"): Promise<Server> {
  const usual = `-ip ${ip} -port 0 -cpus none -shards 1 -metrics 127.0.0.1:0 +sv_proxy_addresses ${ip}`;
  const program = new Program(name, `${usual} +sv_trusted_addresses ${ip} ${words}`);
  const [port, metrics = ""] = await program.expect(/^Listening on \S+:(\d+).*(http:\S+\/metrics)/);
  return { program, ip, port: Number(port), metrics };
}

/** Returns the page's address. */
export async function startGateway(
  { ip, port }: Server,
  words = "--listen 127.0.0.1:0",
): Promise<string> {
  const program = new Program(
    "headwater-gateway",
    `--server ${ip}:${port} ${words} --web`,
    join(WEB, "dist"),
  );
  const [link = ""] = await program.expect(/^Play at (\S+)/);
  await program.expect(/this gateway/);
  return link;
}

export function startBots({ ip, port }: Server, count: number, words = ""): Program {
  return new Program("loadgen", `run ${ip}:${port} --clients ${count} --duration 10m ${words}`);
}
