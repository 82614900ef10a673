import { expect, test } from "bun:test";
import { until } from "../support/ab.ts";
import { pathWithClaude, startDev } from "../support/dev.ts";
import { describeWith } from "../support/programs.ts";
import { button, link, sees, useBrowser } from "./browser.ts";

/** Stands in for a host where only the terminal is tested. */
const ECHO = `
  [ "$1" = --version ] && exec echo 9.9.9
  stty -icanon -echo
  echo "ready $AGENT_BUNDLE_DEV_SESSION"
  while read -r line; do echo "read \${#line} at $(stty size)"; done`;

const screen = (page) => page.locator(".xterm-rows");
const activity = (page) => page.getByRole("list", { name: "Activity" });

describeWith("chromium", "host sessions in the Workbench", () => {
  const open = useBrowser();

  test("typing into the real claude brings its hook's receipt, and both survive a reload", async () => {
    const files = { "hooks/prompt/submit.ts": "export default () => {};" };
    await using dev = await startDev(files, { hosts: true, replies: "Kettle is on." });
    await using page = await open(dev.pageUrl("/sessions"));
    await button(page, "Launch Claude Code").click();
    await sees(screen(page), "❯");
    await page.keyboard.type("Make tea");
    await sees(screen(page), /Make\stea/);
    await page.keyboard.press("Enter");
    await sees(activity(page), "prompt/submit");
    await sees(screen(page), /Kettle\sis\son/);

    await page.reload();
    await sees(screen(page), /Kettle\sis\son/);
    await activity(page).getByRole("link", { name: "prompt/submit" }).click();
    await page.getByRole("button", { name: "claude prompt/submit" }).click();
    await link(page, "Open the terminal").click();
    await button(page, "End").click();
    await sees(page.getByRole("main"), "terminated");
  });

  test("four windows, each with a terminal, all take typing and all follow the folder", async () => {
    await using dev = await startDev({}, { env: { PATH: pathWithClaude(ECHO) } });
    await using first = await open(dev.pageUrl("/sessions"));
    const others = await Promise.all([1, 2, 3].map(() => first.context().newPage()));
    for (const page of others) await page.goto(`${dev.url}/sessions`);
    for (const page of [first, ...others]) {
      await button(page, "Launch Claude Code").click();
      await sees(screen(page), "ready");
    }
    await dev.save({ "AGENTS.md": "Changed." });
    for (const page of [first, ...others]) {
      await sees(page.getByRole("main"), "stale");
      await page.keyboard.type("four\n");
      await sees(screen(page), "read 4");
    }
    await first.close();
    await dev.save({ "USER.md": "Outside any section." });
    await sees(others[0].getByRole("link", { name: "Problems" }), "1");
  });

  test("resizes, takes a long paste whole, is marked stale, restarts and is removed", async () => {
    await using dev = await startDev({}, { env: { PATH: pathWithClaude(ECHO), LANG: "C" } });
    await using page = await open(dev.pageUrl("/sessions"));
    expect(await button(page, "Launch Codex").isDisabled()).toBe(true);
    await sees(page.getByRole("main"), "codex is not on PATH");
    await button(page, "Launch Claude Code").click();
    await sees(screen(page), "ready hs_");
    const id = new URL(page.url()).searchParams.get("session");

    await page.setViewportSize({ width: 1120, height: 500 });
    const { rows, cols } = await until(async () => {
      const { session } = (await dev.get(`/api/sessions/${id}`)).body;
      return session.rows < 30 && session;
    });
    await page.keyboard.insertText("茶".repeat(10_000));
    await page.keyboard.press("Enter");
    await sees(screen(page), `read 30000 at ${rows} ${cols}`);

    await dev.save({ "AGENTS.md": "Changed." });
    await sees(page.getByRole("main"), "stale");
    await button(page, "Restart").click();
    await sees(screen(page), new RegExp(`ready.(?!${id})hs_`));
    await button(page, "End").click();
    await button(page, "Remove").click();
    await button(page, "Launch Claude Code").waitFor();
    expect((await dev.get("/api/sessions")).body.sessions.map(({ id }) => id)).toEqual([id]);
  });
});
