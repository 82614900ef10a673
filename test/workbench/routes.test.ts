import { expect, test } from "bun:test";
import { startDev, toolSource } from "../support/dev.ts";
import { describeWith } from "../support/programs.ts";
import { button, link, sees, useBrowser } from "./browser.ts";

const properties = {
  note: { type: "string" },
  cents: { type: "integer" },
  size: { enum: ["small", "large"] },
  paid: { type: "boolean" },
  tags: { type: "array", items: { type: "string" } },
  extra: { type: "object" },
  unset: { type: "string" },
};

const ECHO = `export default {
  description: "Gives its input back",
  input: ${JSON.stringify({ type: "object", properties })},
  run: (input) => "got " + JSON.stringify(input),
};`;

const result = (page) => page.getByRole("region", { name: "Result" });

describeWith("chromium", "a route's workspace", () => {
  const open = useBrowser();

  test("makes a form of the schema, switches to JSON and back, and keeps a history", async () => {
    await using dev = await startDev({ "tools/echo.ts": ECHO });
    await using page = await open(dev.pageUrl());
    await link(page, "echo").click();
    await page.getByLabel("note").fill("午饭");
    await page.getByLabel("cents").fill("0");
    await page.getByLabel("size").selectOption("large");
    await page.getByLabel("paid").selectOption("false");
    await page.getByLabel("tags").fill("a\nb c");
    await page.getByLabel("extra").fill("{broken");
    await button(page, "Run").click();
    expect(await page.getByLabel("extra").evaluate((field) => field.validationMessage)).toContain("JSON");
    await page.getByLabel("extra").fill('{"deep": 1}');
    await page.keyboard.press("Control+Enter");
    const input = {
      note: "午饭",
      cents: 0,
      size: "large",
      paid: false,
      tags: ["a", "b c"],
      extra: { deep: 1 },
    };
    await sees(result(page), `got ${JSON.stringify(input)}`);

    await page.getByRole("radio", { name: "JSON" }).click();
    expect(JSON.parse(await page.getByLabel("Input as JSON").inputValue())).toEqual(input);
    await page.getByLabel("Input as JSON").fill('{"note": "second", "unlisted": [1]}');
    await page.getByRole("radio", { name: "Form" }).click();
    expect(JSON.parse(await page.getByLabel("unlisted").inputValue())).toEqual([1]);
    await button(page, "Run").click();
    await sees(result(page), 'got {"note":"second","unlisted":[1]}');

    await page.getByRole("region", { name: "History" }).getByRole("link").nth(1).click();
    await page.reload();
    await sees(result(page), "午饭");
    await page.getByRole("radio", { name: "Projections" }).click();
    await sees(page.getByRole("region", { name: "To an MCP client" }), '"content"');
    await page.getByRole("radio", { name: "Details" }).click();
    await sees(page.getByRole("region", { name: "Timings" }), /\d m?s/);
    expect(await page.getByLabel("note").inputValue()).toBe("午饭");
  });

  test("shows a streaming route's progress, through a reload, and cancels it", async () => {
    const body =
      'ctx.progress({ completed: 1, total: 3, message: "Warming up" }); await new Promise(() => {});';
    await using dev = await startDev({ "tools/slow.ts": toolSource(body) });
    await using page = await open(dev.pageUrl("/routes/tool/bundle/slow"));
    await button(page, "Run").click();
    await sees(result(page), "Warming up");
    await page.reload();
    await sees(result(page), "1 of 3");
    await button(page, "Cancel").click();
    await sees(result(page), "cancelled");
    await sees(page.getByRole("region", { name: "History" }), "cancelled");
  });

  test("says once why a run failed, above its stack trace", async () => {
    await using dev = await startDev({ "tools/bad.ts": toolSource('throw new Error("Out of tea");') });
    await using page = await open(dev.pageUrl("/routes/tool/bundle/bad"));
    await button(page, "Run").click();
    await page.getByRole("radio", { name: "Document" }).waitFor();
    await sees(result(page), "bad.ts");
    // The stack trace stands below, with the rest of what the tool printed.
    const [document] = (await result(page).innerText()).split(/printed/i);
    expect(document.match(/Out of tea/g)).toHaveLength(1);
  });

  test("runs a hook on a fixture as a host would", async () => {
    await using dev = await startDev({
      "hooks/tool/before.ts": 'export default ({ host }) => ({ outcome: "deny", reason: `Not in ${host}` });',
    });
    await using page = await open(dev.pageUrl("/routes/event/tool/before"));
    await page.getByLabel("Fixture").selectOption("The same, as claude sends it");
    await page.getByRole("radio", { name: "JSON" }).click();
    expect(await page.getByLabel("Input as JSON").inputValue()).toContain("PreToolUse");
    await button(page, "Run").click();
    await sees(result(page), "Not in claude");
    await page.getByRole("radio", { name: "Projections" }).click();
    await sees(page.getByRole("region", { name: "To claude" }), "permissionDecision");
  });

  test("runs a script with arguments", async () => {
    await using dev = await startDev({
      "skills/tea/SKILL.md": "---\nname: tea\ndescription: Tea\n---\nRun the script.",
      "skills/tea/scripts/brew.sh": '#!/bin/sh\necho "$# cups: $2"',
    });
    await using page = await open(dev.pageUrl());
    await link(page, "tea/brew.sh").click();
    await page.getByLabel("args").fill("one\ngreen tea");
    await button(page, "Run").click();
    await sees(result(page), "2 cups: green tea");
  });

  test("an agent route's conversation can be carried on in the chat", async () => {
    const glob = (pattern) => ({ calls: [{ tool: "glob", args: { pattern } }] });
    await using dev = await startDev({}, { replies: [glob("first*"), glob("second*"), "Finished."] });
    const { sessionId } = await dev.invoke("agent:main", { prompt: "Look twice" }, { stream: true });
    await using page = await open(dev.pageUrl(`/chat?session=${sessionId}`));
    for (const pattern of ["first*", "second*"]) {
      await button(
        page.getByRole("region", { name: "Approval" }).filter({ hasText: pattern }),
        "Allow",
      ).click();
    }
    await sees(page.getByRole("log"), "Finished.");
    expect(await page.locator("summary .badge").allInnerTexts()).toEqual(["done", "done"]);
  });

  test("an agent route asks for approval in place", async () => {
    const replies = [{ calls: [{ tool: "glob", args: { pattern: "*.toml" } }] }, "Found **it**."];
    await using dev = await startDev({}, { replies });
    await using page = await open(dev.pageUrl("/routes/agent/main"));
    await page.getByLabel("prompt").fill("Look around");
    await button(page, "Run").click();
    await button(result(page), "Allow").click();
    await sees(result(page), /succeeded.*Found it\./);
  });
});
