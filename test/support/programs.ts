import { type Browser, chromium } from "playwright-core";
import { afterAll, onTestFinished } from "vitest";
import { findProgram } from "../../src/support/machine/programs.js";

/** The path of a program that some tests need, or undefined (with a message) where it is absent. */
export function optionalProgram(...names: string[]) {
  const path = findProgram(...names);
  if (!path) console.warn(`Skipping the tests that need ${names[0]}, which is not on the PATH.`);
  return path;
}

/** One Chromium for a test file. `open` gives a page, with its errors and the addresses that it asked for. */
export function useChromium() {
  const executablePath = optionalProgram("chromium", "chromium-browser", "google-chrome");
  let browser: Browser | undefined;
  afterAll(() => browser?.close());
  async function open(url: string) {
    browser ??= await chromium.launch({ executablePath });
    const page = await browser.newPage({ viewport: { width: 1400, height: 1000 } });
    onTestFinished(() => page.close());
    const [errors, requests]: string[][] = [[], []];
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => void (message.type() === "error" && errors.push(message.text())));
    page.on("request", (request) => requests.push(request.url()));
    await page.goto(url);
    return { page, errors, requests };
  }
  return { absent: executablePath === undefined, open };
}
