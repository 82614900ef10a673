import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { runAb, until } from "../support/ab.ts";
import { startDev, toolSource } from "../support/dev.ts";
import { FOREVER } from "../support/mocks/mock-model.ts";
import { describeWith } from "../support/programs.ts";
import { button, link, say, sees, useBrowser, violations } from "./browser.ts";

const region = (page, name) => page.getByRole("region", { name, exact: true });

const PRICED = [
  { calls: [{ tool: "price", args: { of: "tea" } }] },
  { text: "It costs <b>3</b>.", usage: { input: 1000, cached: 750 } },
];
const FILES = { "AGENTS.md": "Be brief.", "tools/price.ts": toolSource('return "3 coins";') };

async function chatAboutTea(open, dev) {
  const page = await open(dev.pageUrl("/chat"));
  await say(page, "What does <i>thé</i> cost?");
  await button(page, "Allow").click();
  await sees(page.getByRole("log"), "tokens in");
  return page;
}

describeWith("chromium", "model calls and evals", () => {
  const open = useBrowser();

  test("the chat and the trace lead to the exact request, and to where its prefix broke", async () => {
    await using dev = await startDev(FILES, { replies: PRICED });
    await using page = await chatAboutTea(open, dev);
    await link(page.getByRole("log"), "Model calls").click();
    const bytes = region(page, "Exact bytes").locator("pre");
    expect(await bytes.textContent()).toBe(dev.model.requests[0].raw);
    await sees(region(page, "Readable"), "What does <i>thé</i> cost?");

    await page.getByRole("link", { name: "It costs <b>3</b>." }).click();
    await sees(region(page, "Model call"), /Read from the cache750 \(\d+%\).*\$0\.0.*The prefix is intact/);
    expect(await bytes.textContent()).toBe(dev.model.requests[1].raw);
    await page.getByRole("radio", { name: "Reply" }).click();
    await sees(bytes, "message_stop");

    await dev.save({ "AGENTS.md": "Be thorough." });
    await link(region(page, "Model call"), "Chat").click();
    await say(page, "And now?");
    await until(() => dev.model.requests.length === 3);
    const earlier = page.getByRole("log").locator(".figures").first();
    await page.mouse.move(0, 0);
    expect(await earlier.evaluate((figures) => getComputedStyle(figures).opacity)).toBe("1");
    await link(page.getByRole("log"), "View trace").nth(1).click();
    await page.getByRole("list", { name: "Trace" }).getByRole("button", { name: "Model anthropic" }).click();
    await link(page, "Open the request and reply").click();
    await page.reload();
    await sees(region(page, "Since the call before"), /broke at “System prompt”.*Be brief\..*Be thorough\./);
    expect(await bytes.textContent()).toBe(dev.model.requests[2].raw);
  });

  test("a chat becomes a case, which passes offline, shows where it differs, and runs live only if told to", async () => {
    let isHeld = false;
    const replies = PRICED.map((step) => () => ({ ...step, hold: isHeld && FOREVER }));
    await using dev = await startDev(FILES, { replies });
    await using page = await chatAboutTea(open, dev);
    await button(page, "Save as eval").dblclick();
    await link(page, "Open the case").waitFor();
    expect(await violations(page)).toEqual([]);
    await link(page, "Open the case").click();
    expect(readdirSync(join(dev.bundle, "evals"))).toHaveLength(2);
    expect((await runAb(["eval", dev.bundle, "--trust"])).stdout).toContain("1 passed, 0 failed");

    await button(page, "Replay all").click();
    await sees(page.getByRole("status"), "Finished (replay): 1 passed");
    await dev.save({ "tools/price.ts": toolSource('return "4 coins";') });
    await button(page, "Replay").click();
    await sees(region(page, "Beside the recording"), /first step that differs: price.*Changed.*4 coins/);

    isHeld = true;
    await button(page, "Run live…").click();
    await sees(page.getByRole("dialog"), "1 case with anthropic/");
    expect(dev.model.requests).toHaveLength(2);
    await button(page, "Call the model").click();
    await sees(page.getByRole("status"), "Running (live)");
    await until(() => dev.model.requests.length === 3);
    await button(page.getByRole("main").locator("header"), "Cancel").click();
    await sees(page.getByRole("status"), "Cancelled (live): 0 passed, 0 failed, 1 not run");
  });
});
