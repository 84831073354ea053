// The page in Chromium, used as a player would use it.

import { execFileSync } from "node:child_process";
import { type Browser, type BrowserContext, type Page, chromium } from "playwright-core";
import { TIMEOUT_MS, eventually } from "./programs";

export const CHROMIUM =
  process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
/** Without these it calls its maker. */
export const QUIET = [
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

export function launch(): Promise<Browser> {
  return chromium.launch({ executablePath: CHROMIUM, args: QUIET });
}

export class Tab {
  /** Errors on the browser's console, and requests to anywhere but the gateway. */
  readonly faults: string[] = [];

  private constructor(readonly page: Page) {}

  static async open(browser: Browser, link: string): Promise<Tab> {
    // Small, since without a graphics card every pixel costs.
    return Tab.openIn(await browser.newContext({ viewport: { width: 640, height: 480 } }), link);
  }

  /** Another tab of the same player. */
  beside(link: string): Promise<Tab> {
    return Tab.openIn(this.page.context(), link);
  }

  private static async openIn(context: BrowserContext, link: string): Promise<Tab> {
    const page = await context.newPage();
    const tab = new Tab(page);
    page.setDefaultTimeout(TIMEOUT_MS);
    page.on("pageerror", (error) => tab.faults.push(String(error.stack)));
    page.on("console", (message) => {
      if (message.type() === "error") tab.faults.push(message.text());
    });
    page.context().on("request", (request) => {
      if (new URL(request.url()).host !== new URL(link).host) tab.faults.push(request.url());
    });
    await page.goto(link);
    return tab;
  }

  async reaches(state: "menu" | "connecting" | "playing" | "disconnected"): Promise<void> {
    await this.page.waitForSelector(`body[data-state=${state}]`);
  }

  /** Waits until some element that `selector` finds can be seen, with such a text. */
  async shows(selector: string, text: string | RegExp): Promise<void> {
    await this.page
      .locator(selector, { hasText: text })
      .filter({ visible: true })
      .first()
      .waitFor();
  }

  async captureMouse(): Promise<void> {
    await this.reaches("playing");
    await this.page.click("#resume");
    await this.page.waitForSelector("body.captured");
  }

  /** Types at the console, and returns the last entry that is there at once. */
  async run(...commands: string[]): Promise<string> {
    const { page } = this;
    await page.keyboard.press("Backquote");
    for (const command of commands) {
      await page.keyboard.insertText(command);
      await page.keyboard.press("Enter");
    }
    await page.keyboard.press("Backquote");
    const lines = await page.locator("#console-lines li").allTextContents();
    return lines[lines.lastIndexOf(`] ${commands.at(-1) ?? ""}`) + 1] ?? "";
  }

  async position(): Promise<Record<"x" | "y" | "z" | "pitch" | "yaw", number>> {
    const numbers = await eventually("there is a place", async () =>
      (await this.run("getpos")).match(/-?\d+\.\d/g),
    );
    const [x = NaN, y = NaN, z = NaN, pitch = NaN, yaw = NaN] = numbers.map(Number);
    return { x, y, z, pitch, yaw };
  }

  async say(text: string): Promise<void> {
    await this.page.keyboard.press("t");
    await this.page.keyboard.insertText(text);
    await this.page.keyboard.press("Enter");
  }
}
