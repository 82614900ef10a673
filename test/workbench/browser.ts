// Chromium for the pages' tests. A test fails if its page logs an error or reaches beyond the server.
import { afterAll, afterEach, expect } from "bun:test";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { until } from "../support/ab.ts";
import { findProgram } from "../support/programs.ts";

const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

const launchChromium = () => chromium.launch({ executablePath: findProgram("chromium"), args: FLAGS });

/**
 * Call it in a suite. It gives `open(url, options)`, whose options are those of a browser context, and `expected`:
 * a pattern for the errors that the test brings about, such as those of a server that it stops.
 * `prepare(page)` runs before the page loads.
 */
export function useBrowser() {
  let launched = null;
  const faults = [];

  afterEach(async () => {
    const found = faults.splice(0);
    for (const context of (await launched)?.contexts() ?? []) await context.close();
    faults.length = 0;
    expect(found).toEqual([]);
  });
  afterAll(async () => (await launched)?.close());

  return async function open(url, { expected, prepare, ...options } = {}) {
    launched ??= launchChromium();
    const context = await (await launched).newContext({ viewport: { width: 1280, height: 800 }, ...options });
    const report = (fault) => expected?.test(fault) || faults.push(fault);
    context.on("console", (message) => message.type() === "error" && report(message.text()));
    context.on("weberror", (error) => report(String(error.error())));
    context.on("request", (request) => {
      const { origin, protocol } = new URL(request.url());
      if (origin === new URL(url).origin || protocol === "data:" || expected?.test(request.url())) return;
      // The one other origin is that of an App's frame.
      if (!(request.isNavigationRequest() && request.frame().parentFrame())) report(request.url());
    });
    const page = await context.newPage();
    await prepare?.(page);
    await page.goto(url);
    // So that no other window of it is left to see its server stop.
    page[Symbol.asyncDispose] = () => context.close();
    return page;
  };
}

/** A request that arrives while the server is stopping gets a 503. */
export const SERVER_AWAY = /net::ERR_|WebSocket connection|status of 503/;

/** Waits until the locator's text has `text` in it. */
export const sees = (locator, text) => locator.filter({ hasText: text }).first().waitFor();

export const gone = (locator) => until(async () => (await locator.count()) === 0);

export const button = (scope, name) => scope.getByRole("button", { name, exact: true });

export const link = (scope, name) => scope.getByRole("link", { name, exact: true });

export async function say(page, text) {
  await page.getByLabel("Message").fill(text);
  await button(page, "Send").click();
}

/** Gives a function that presses the mouse where the element is now, whatever is there by then. */
export async function aimAt(page, locator) {
  await locator.click({ trial: true });
  const { x, y, width, height } = await locator.boundingBox();
  await page.mouse.move(x + width / 2, y + height / 2);
  return (clickCount) => page.mouse.down({ clickCount }).then(() => page.mouse.up({ clickCount }));
}

export async function violations(page) {
  if (!(await page.evaluate("Boolean(window.axe)"))) await page.evaluate(axe.source);
  const { violations } = await page.evaluate("axe.run({ resultTypes: ['violations'] })");
  return violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
}
