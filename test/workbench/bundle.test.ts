import { expect, test } from "bun:test";
import { until, writeFiles } from "../support/ab.ts";
import { startDev, toolSource } from "../support/dev.ts";
import { describeWith } from "../support/programs.ts";
import { button, gone, link, SERVER_AWAY, sees, useBrowser } from "./browser.ts";

const skill = (name, body) => `---\nname: ${name}\ndescription: What ${name} is for\n---\n${body}\n`;

describeWith("chromium", "the bundle in the Workbench", () => {
  const open = useBrowser();

  test("the overview names the hosts that commands may reach", async () => {
    await using dev = await startDev({ "policies/sandbox.json": { network: ["a.test", "*.b.test"] } });
    await using page = await open(dev.pageUrl());
    expect(await page.getByText("reaching").textContent()).toContain("a.test, *.b.test");
  });

  test("shows the policy, the context and skills, and follows the folder", async () => {
    await using dev = await startDev(
      {
        "AGENTS.md": "Be **brief**.",
        "policies/approval.json": { policy: "autopilot", deny: ["bash(rm*)"] },
        "skills/tea/SKILL.md": skill("tea", "# Brewing\n<script>alert(1)</script>"),
      },
      { replies: "unused" },
    );
    await using page = await open(dev.pageUrl());
    const section = (name) => page.getByRole("region", { name });
    await sees(section("Effective policy"), /trusted.*autopilot.*bash\(rm\*\)/);
    await sees(section("Context before the first message"), /About [\d,]+ tokens.*AGENTS\.md/);
    await sees(section("Instructions").locator("strong"), "brief");

    await link(page, "tea").click();
    await sees(section("Body"), "<script>alert(1)</script>");
    await dev.save({
      "skills/tea/SKILL.md": skill("tea", "Steep it."),
      "tools/pour.ts": toolSource("return 1;"),
    });
    await sees(section("Body"), "Steep it.");
    await link(page, "pour").waitFor();
  });

  test("a problem comes with its code frame, marks the build stale, and goes", async () => {
    await using dev = await startDev({});
    await using page = await open(dev.pageUrl("/problems"));
    const main = page.getByRole("main");
    await sees(main, "No problems");
    writeFiles(dev.bundle, { "chainless-agent.toml": 'id = "test-agent"\nmode = "hostd"\n' });
    await sees(main.getByRole("article"), /chainless-agent\.toml:2:8.*did you mean "hosted"/);
    expect(await main.locator("mark").innerText()).toBe('"hostd"');
    await sees(page.getByRole("navigation"), "Stale build");
    await sees(page.getByRole("status"), "last good build");

    writeFiles(dev.bundle, { "chainless-agent.toml": 'id = "test-agent"\n' });
    await sees(main, "No problems");
    await gone(page.getByRole("status"));
  });

  test("a folder that has never built shows its bundle once it is fixed", async () => {
    await using dev = await startDev({ "chainless-agent.toml": "id = " });
    await using page = await open(dev.pageUrl());
    await sees(page.getByRole("main"), "Nothing has been built yet");
    await dev.save({ "chainless-agent.toml": 'name = "Fixed"\n' });
    await sees(page.getByRole("heading"), "Fixed");
  });

  test("draws only the rows in view of 1,000 skills, and finds any of them", async () => {
    const names = Array.from({ length: 1000 }, (_, index) => `skill-${String(index).padStart(3, "0")}`);
    const files = names.map((name) => [`skills/${name}/SKILL.md`, skill(name, `Body of ${name}`)]);
    await using dev = await startDev(Object.fromEntries(files));
    await using page = await open(dev.pageUrl("/?skill=skill-900"));
    const tree = page.getByRole("list", { name: "Routes and skills" });
    await link(tree, "skill-900").focus();
    expect(await tree.getByRole("listitem").count()).toBeLessThan(60);
    await page.keyboard.press("ArrowDown");
    await page.keyboard.press("Enter");
    await sees(page.getByRole("main"), "Body of skill-901");

    await page.getByLabel("Find a route or skill").fill("skill-042");
    await until(async () => (await tree.getByRole("link").allInnerTexts()).join() === "skill-042");
  });

  test("says when the server is away, asks for the new token, and then recovers", async () => {
    await using first = await startDev({}, { replies: "unused" });
    await using page = await open(first.pageUrl("/trace"), {
      expected: new RegExp(`${SERVER_AWAY.source}|403`),
    });
    await sees(page.getByRole("main"), "Nothing has happened yet");
    await first.stop();
    await sees(page.getByRole("status"), "offline");

    await using second = await startDev(
      {},
      { bundle: first.bundle, args: ["--port", new URL(first.url).port] },
    );
    await sees(page.getByRole("main"), "Open the address that ab dev printed");
    await (await page.context().newPage()).goto(second.pageUrl());
    await second.invoke("tool:builtin/glob", { pattern: "*" });
    await sees(page.getByRole("list", { name: "Trace" }), "tool:builtin/glob");
  });

  test("keeps the chosen theme", async () => {
    await using dev = await startDev({});
    await using page = await open(dev.pageUrl(), { colorScheme: "light" });
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await background();
    await button(page, "Use the dark theme").click();
    await page.reload();
    await button(page, "Use the light theme").waitFor();
    expect(await background()).not.toBe(light);
  });
});
