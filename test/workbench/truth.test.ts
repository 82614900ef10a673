// What the Workbench shows is what runs, and what was run is not lost. One server and one browser serve every case.
import { afterAll, expect, test } from "bun:test";
import { until, writeFiles } from "../support/ab.ts";
import { pathWithClaude, postReceipt, receipt, SERVERS, startDev, toolSource } from "../support/dev.ts";
import { describeWith } from "../support/programs.ts";
import { aimAt, button, gone, link, sees, useBrowser } from "./browser.ts";

const tool = (input, more = "") =>
  `export default { description: "Gives its input back", input: ${JSON.stringify({ type: "object", ...input })}, ${more}
  run: (input) => "got " + JSON.stringify(input) };`;
const sizes = (...values) => tool({ properties: { size: { enum: values } } });

const NESTED = {
  $defs: {
    stop: { type: "object", properties: { city: { type: "string" }, next: { $ref: "#/$defs/stop" } } },
  },
  properties: {
    owner: {
      anyOf: [{ type: "object", properties: { age: { type: ["integer", "null"] } } }, { type: "null" }],
    },
    stops: { type: "array", items: { $ref: "#/$defs/stop" } },
  },
};

/** Its JSON Schema wants a number, and its own check takes digits too, if they are even. */
const STANDARD = `const json = () => ({ type: "object", properties: { n: { type: "number", maximum: 5 } } });
const validate = ({ n }) => (n % 2 === 0 ? { value: { n: n / 2 } } : { issues: [{ message: "must be even", path: ["n"] }] });
export default { description: "Halves", run: ({ n }) => "half is " + n,
  input: { "~standard": { version: 1, vendor: "test", validate, jsonSchema: { input: json, output: json } } } };`;

const SERVER = `const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const names = ["grow", "die"];
console.log("a banner");
for await (const line of console) {
  const { id, method, params } = JSON.parse(line || "{}");
  if (method === "initialize") send({ id, result: { protocolVersion: "2025-06-18", capabilities: { tools: { listChanged: true } }, serverInfo: { name: "moody", version: "1" } } });
  else if (method === "tools/list") send({ id, result: { tools: names.map((name) => ({ name, inputSchema: { type: "object" } })) } });
  else if (params?.name === "die") process.exit(3);
  else if (params?.name === "grow") {
    names.unshift("grown");
    send({ id, result: { content: [] } });
    send({ method: "notifications/tools/list_changed" });
  } else if (id !== undefined) send({ id, error: { code: -32601, message: "Unknown" } });
}`;

/** A full-screen program that takes the mouse, and then only redraws one corner. */
const HOST = `[ "$1" = --version ] && exec echo 9.9.9
stty -icanon -echo
printf '\\e[?1049h\\e[?1000h\\e[?1006h\\e[1;1HTitle: %s' "\${*: -1}"
seq -f $'\\e[3;1H%020g' 1 15000 | tr -d '\\n'
while read -rd M event; do printf '\\e[5;1Hwheel %s' "\${event:3:2}"; done`;

const MCP = { mcpServers: { moody: { command: process.execPath, args: ["server.js"] }, clock: SERVERS.app } };
const FILES = {
  "mcp.json": MCP,
  "server.js": SERVER,
  "script.json": [],
  "policies/approval.json": {
    policy: "trusted",
    allow: ["danger", "bash(rm -rf *)", "bash(ls *)"],
    deny: ["barred", "bash(curl *)"],
  },
  "skills/tax/SKILL.md": "---\nname: tax\ndescription: Rates in Norway, such as VAT\n---\nSee the table.",
  "skills/tax/references/rates.md": "Food is **15%**.",
  "tools/danger.ts": tool({}, 'risk: "high",'),
  "tools/barred.ts": tool({}),
  "tools/sized.ts": sizes("small", "large"),
  "tools/trip.ts": tool(NESTED),
  "tools/half.ts": STANDARD,
  "tools/digits.ts": toolSource(`return '{"id": 1234567890123456789, "price": 10.50}';`),
  "tools/large.ts": toolSource(
    'return Array.from({ length: 4000 }, (_, row) => ({ row, text: "0123456789" }));',
  ),
  "tools/talker.ts": toolSource('console.log("first line\\nGET /api/users/1"); return "said";'),
  "tools/flood.ts": toolSource("for (let i = 0; i < 4500; i++) { console.log(i); await Bun.sleep(0); }"),
  "tools/slow.ts": toolSource(
    'ctx.progress("step one"); ctx.progress("step two"); await new Promise(() => {});',
  ),
  "hooks/tool/before.ts": "export default () => {};",
  "hooks/session/start.ts": 'export default () => ({ outcome: "deny", reason: "Closed" });',
  "hooks/prompt/submit.ts": `export default ({ prompt }) => {
    if (prompt === "crash") throw new Error("Out of tea");
    return { outcome: "deny", reason: "Never say " + prompt };
  };`,
};

const result = (page) => page.getByRole("region", { name: "Result" });
const history = (page) => page.getByRole("region", { name: "History" }).getByRole("link");
const standing = (page, text) => sees(result(page).locator(".bar .badge"), text);
const main = (page) => page.getByRole("main");
const trace = (page) => page.getByRole("list", { name: "Trace" });

describeWith("chromium", "the Workbench tells the truth", () => {
  const browse = useBrowser();
  let started = null;
  const server = () => {
    const PATH = `${pathWithClaude(HOST)}:${Bun.which("node").replace(/\/node$/, "")}`;
    started ??= startDev(FILES, { env: { PATH }, args: ["--max-approval", "trusted"] });
    return started;
  };
  afterAll(async () => (await started)?.stop());

  async function open(path, options) {
    const dev = await server();
    return { dev, page: await browse(dev.pageUrl(path), options) };
  }

  test("code that does not load, or a missing command, is a problem at its line, and the last good build runs on", async () => {
    const { dev, page } = await open("/problems");
    const epochId = await dev.epochId();
    writeFiles(dev.bundle, {
      "tools/barred.ts": `\nimport "./lost.ts";\n${tool({})}`,
      "tools/danger.ts": `\n\n${tool({}, 'risk: "lo",')}`,
      "tools/sized.ts": `import "no-such-package";\n${tool({})}`,
      "hooks/session/start.ts": 'export default () => {};\n\n\nthrow new Error("Too early");',
    });
    for (const place of ["barred.ts:2", "danger.ts:3", "sized.ts:1", "start.ts:4"])
      await sees(page.locator("figcaption"), place);
    expect(await main(page).innerText()).not.toContain("epochs");
    writeFiles(dev.bundle, { "mcp.json": '{"mcpServers": {\n"lost": {"command": "no-such-program"}}}' });
    await sees(page.locator("figcaption"), "mcp.json:2");
    expect(await dev.invoke("tool:bundle/sized", {})).toMatchObject({ epochId, status: "succeeded" });
    writeFiles(dev.bundle, { ...FILES, "mcp.json": { mcpServers: { quits: { command: "false" } } } });
    await sees(main(page), /"quits" is not available/);
    await dev.save({ "mcp.json": MCP });
    await sees(main(page), "No problems");
  });

  test("each tool says whether it runs, asks or is denied; a hint without a key works", async () => {
    const { page } = await open("/");
    const rows = page.getByRole("region", { name: "Tools" }).getByRole("listitem");
    for (const row of [
      /^asksbundle\/dangerhigh risk/,
      /^deniedbundle\/barred.*the rule "barred"/,
      /^runsbundle\/sizedmedium/,
    ])
      await sees(rows, row);
    await sees(
      page.getByRole("region", { name: "Effective policy" }),
      /Allowbash\(ls \*\)Cappedbash\(rm -rf \*\)danger/,
    );
    const [, script] = /script:(\S+)/.exec(await main(page).innerText());
    expect(script).not.toContain("epochs");
    expect(script).toEndWith("script.json");
  });

  test("what a form shows is what it sends, nested or after its schema has changed", async () => {
    const { dev, page } = await open("/routes/tool/bundle/sized");
    await page.getByLabel("size").selectOption("large");
    await dev.save({ "tools/sized.ts": sizes("tiny", "small", "large") });
    await page.getByRole("option", { name: "tiny" }).waitFor({ state: "attached" });
    expect(await page.getByLabel("size").locator(":checked").innerText()).toBe("large");
    await button(page, "Run").click();
    await sees(result(page), 'got {"size":"large"}');

    await page.goto(`${dev.url}/routes/tool/bundle/trip`);
    await page.getByRole("group", { name: "owner" }).getByLabel("age").fill("40");
    for (const city of ["Oslo", "Bergen"]) {
      await button(page, "Add to stops").click();
      await page.getByLabel("city").last().fill(city);
    }
    await button(page, "Remove").first().click();
    expect(await page.getByLabel("city").inputValue()).toBe("Bergen");
    await button(page, "Run").click();
    await sees(result(page), 'got {"owner":{"age":40},"stops":[{"city":"Bergen"}]}');
  });

  test("a tool's Standard Schema alone judges a manual call", async () => {
    const dev = await server();
    for (const host of [undefined, "claude"]) {
      const said = async (n) =>
        (await dev.invoke("tool:bundle/half", { n }, { host })).result.content[0].text;
      expect(await said(8)).toBe("half is 4");
      expect(await said(3)).toContain("must be even");
    }
  });

  test("a double click runs once, and a run that is left is in History, and keeps its output when cancelled", async () => {
    const { page } = await open("/routes/tool/bundle/slow");
    await button(page, "Run").dblclick({ delay: 100 });
    await link(page, "Trace").click();
    await link(page, "Bundle").click();
    await page.getByLabel("Find a route or skill").fill("slow");
    await link(page, "slow").click();
    await sees(history(page), "running");
    expect(await history(page).count()).toBe(1);
    await history(page).click();
    await sees(result(page), "step two");
    await button(page, "Cancel").click();
    await sees(result(page), /cancelled.*step one\s+step two/);
  });

  test("a cancelled command keeps its output, and says if the start is gone", async () => {
    const { page } = await open("/routes/tool/builtin/bash");
    await page.getByLabel("command").fill("seq 100000; echo the''end; sleep 100");
    await button(page, "Run").click();
    await result(page).getByRole("button", { name: /^Show/ }).click();
    await sees(result(page), "theend");
    await button(page, "Cancel").click();
    await sees(result(page), /cancelled.*start of this output is no longer kept/);
    await page.reload();
    await result(page).getByRole("button", { name: /^Show/ }).click();
    await sees(result(page), /100000\s+theend/);
  });

  test("a result keeps its digits and its length, beside what the model would get", async () => {
    const { dev, page } = await open("/routes/tool/bundle/digits");
    await button(page, "Run").click();
    await sees(result(page), /"id": 1234567890123456789,\s+"price": 10\.50/);
    const { id, document, result: whole } = await dev.invoke("tool:bundle/large", {});
    expect(document.value).toHaveLength(4000);
    expect(JSON.parse(whole.content[0].text)).toEqual(document.value);
    await page.goto(`${dev.url}/routes/tool/bundle/large?invocation=${id}&view=Projections`);
    await button(page.getByRole("region", { name: "To the model" }), "Copy").waitFor();
  });

  test("edits outlast a change of target, a past run fills the form, and each ending has its own name", async () => {
    const { dev, page } = await open("/routes/event/prompt/submit");
    await page.getByLabel("prompt", { exact: true }).fill("crash");
    await page.getByLabel("Run as").selectOption("codex");
    await button(page, "Run").click();
    await sees(result(page), /^failed.*Out of tea/);
    await page.getByLabel("Run as").selectOption("ab");
    await page.getByLabel("prompt", { exact: true }).fill("swordfish");
    await button(page, "Run").click();
    await standing(page, "denied");
    await history(page).nth(1).click();
    await standing(page, "failed");
    expect(await page.getByLabel("prompt", { exact: true }).inputValue()).toBe("crash");
    expect(await page.getByLabel("Run as").inputValue()).toBe("codex");

    for (const host of [undefined, "claude"]) {
      const { id } = await dev.invoke("event:session/start", {}, { host });
      await page.goto(`${dev.url}/routes/event/session/start?invocation=${id}`);
      await sees(result(page), /^succeeded.*No effect/);
    }
  });

  test("all that a tool prints is beside its result, as a host too, and is found by its name", async () => {
    const { page } = await open("/routes/tool/bundle/talker");
    for (const target of ["ab", "claude"]) {
      await page.getByLabel("Run as").selectOption(target);
      await button(page, "Run").click();
      await sees(history(page).first(), target === "ab" ? "succeeded" : "succeeded as claude");
      await sees(page.getByRole("region", { name: "Printed" }), /first line\s+GET \/api\/users\/1/);
    }
    await link(page, "Raw logs").click();
    await page.getByLabel("Filter the logs").fill("talker");
    await sees(page.getByRole("list", { name: "Log records" }), "first line ↵ GET /api/users/1");
  });

  test("the trace marks denials and a call whose server died, and its filters are in the address", async () => {
    const { dev, page } = await open("/trace");
    await dev.invoke("tool:bundle/barred", {});
    await dev.invoke("event:prompt/submit", { prompt: "swordfish" });
    const payload = { hook_event_name: "UserPromptSubmit", prompt: "swordfish" };
    await dev.invoke("event:prompt/submit", payload, { host: "claude" });
    const curl = { toolName: "bash", toolInput: { command: "curl swordfish" } };
    await dev.invoke("event:tool/before", curl, { host: "codex" });
    await dev.invoke("tool:moody/die", {});
    await page.getByLabel("Status").selectOption("error");
    await sees(trace(page), 'barred denied: the rule "barred" denies it');
    await sees(trace(page), "prompt/submit hook: denied: Never say …");
    await sees(trace(page), "claude prompt/submit: denied: Never say …");
    await sees(trace(page), 'codex tool/before: denied Bash: the rule "bash(curl *)" denies it');
    expect(JSON.stringify(await dev.trace())).not.toContain("swordfish");
    await page.getByLabel("Filter the trace").fill("answer die");
    await trace(page).getByRole("button", { name: "tools/call die got no answer" }).click();
    await link(page, "Open the route").click();
    await page.goBack();
    expect(await page.getByLabel("Filter the trace").inputValue()).toBe("answer die");
    await sees(page.getByRole("complementary", { name: "Details" }), "exited with status 3");
  });

  test("a skill is found by its words, and its files open; an unknown address is a page", async () => {
    const { dev, page } = await open("/", { expected: /404/ });
    await page.getByLabel("Find a route or skill").fill("VAT Norway");
    await link(page, "tax").click();
    await link(page, "references/rates.md").click();
    await sees(main(page), "Food is 15%.");
    expect((await dev.get("/api/project/skill/file?name=tax&file=../../mcp.json")).code).toBe("AB8012");
    expect((await page.goto(`${dev.url}/no/such/page`)).status()).toBe(404);
    await sees(main(page), "There is no page at this address");
  });

  test("the protocol page follows a server's output, lists and death, and restarts on new code", async () => {
    const { dev, page } = await open("/advanced/protocol", { expected: /502/ });
    await button(page, "Connect").dblclick({ delay: 100 });
    await sees(page.getByRole("list", { name: "Frames" }), /stdout\s*a banner/);
    await button(page, "Run").click();
    await page.getByRole("option", { name: "grown" }).waitFor({ state: "attached" });
    await page.getByLabel("Name").selectOption("die");
    await button(page, "Run").click();
    await sees(main(page).locator(".badge"), "dead");
    const { sessions } = (await dev.get("/api/mcp/sessions")).body;
    expect(sessions.filter(({ owner }) => owner === "workbench")).toHaveLength(1);

    await page.getByLabel("Server", { exact: true }).first().selectOption("bundle");
    await button(page, "Connect").click();
    await page.getByLabel("Name").selectOption("talker");
    await dev.save({ "tools/talker.ts": toolSource('return "new code";') });
    await sees(main(page), "earlier build");
    await button(page, "Restart").click();
    await gone(page.getByText("earlier build"));
    await button(page, "Run").click();
    await sees(result(page), "new code");
  });

  test("an App's calls are listed when withdrawn, denied or failed, and its frames open beside it", async () => {
    const { dev, page } = await open("/routes/app/clock/get-time", {
      expected: /did not allow|400|unknown message ID/,
    });
    await button(page, "Run").click();
    const app = page.frameLocator("iframe").locator("body");
    await sees(app, /\d{4}-\d\d/);
    const post = (message) =>
      app.evaluate((_, sent) => parent.postMessage({ jsonrpc: "2.0", ...sent }, "*"), message);
    const card = page.getByRole("region", { name: "Consent" });
    await post({ id: 91, method: "tools/call", params: { name: "get-time" } });
    await card.waitFor();
    await post({ method: "notifications/cancelled", params: { requestId: 91 } });
    await sees(main(page), "call of get-time was withdrawn");
    await gone(card);
    await post({ id: 92, method: "tools/call", params: { name: "get-time" } });
    await button(card, "Deny").click();
    await sees(main(page), "call of get-time was denied");
    await post({ id: 93, method: "tools/call", params: { name: "nothing" } });
    await button(card, "Allow").click();
    await sees(main(page), "call of nothing failed");
    expect((await dev.trace()).filter(({ summary }) => summary === "tools/call get-time")).toHaveLength(1);
    await button(page, "View frames").click();
    await sees(page.getByRole("list", { name: "Frames" }), "tools/call");
    await sees(app, /\d{4}-\d\d/);
  });

  test("a double click on an App's card allows one of two waiting calls", async () => {
    const { page } = await open("/routes/app/clock/get-time", {
      expected: /did not allow|unknown message ID/,
    });
    await button(page, "Run").click();
    const app = page.frameLocator("iframe").locator("body");
    await sees(app, /\d{4}-\d\d/);
    await app.evaluate(() => {
      for (const [id, name] of ["get-time", "unread"].entries())
        parent.postMessage({ jsonrpc: "2.0", id: 90 + id, method: "tools/call", params: { name } }, "*");
    });
    const card = page.getByRole("region", { name: "Consent" });
    const press = await aimAt(page, button(card, "Allow"));
    await press(1);
    await sees(card, "unread");
    await button(card, "Allow").click({ trial: true });
    await press(2);
    await button(card, "Deny").click();
    await sees(main(page), "call of unread was denied");
    await sees(main(page).locator("summary"), /called get-time/);
  });

  test("a terminal works after a reload and in a larger window, and a restart sends no prompt unasked", async () => {
    const { dev, page } = await open("/sessions");
    const rows = (of) => of.locator(".xterm-rows");
    await page.getByLabel("First prompt").fill("delete it all");
    await button(page, "Launch Claude Code").dblclick({ delay: 100 });
    await sees(rows(page), "15000");
    await page.reload();
    await sees(rows(page), /Title:\sdelete\sit\sall.*15000/);
    await page.locator(".xterm-screen").hover();
    await page.mouse.wheel(0, 200);
    await sees(rows(page), /wheel\s65/);

    const larger = await browse(dev.pageUrl(page.url().slice(dev.url.length)), {
      viewport: { width: 1800, height: 1100 },
    });
    await sees(rows(larger), /Title:\sdelete\sit\sall.*15000.*wheel\s65/);
    const heights = () => Promise.all([page, larger].map((each) => rows(each).locator("> div").count()));
    await until(async () => (await heights()).every((height) => height > 55));
    await larger.close();

    const [first] = (await dev.get("/api/sessions")).body.sessions;
    await postReceipt(dev, receipt({ devSession: first.id }));
    await dev.invoke("tool:bundle/flood", {});
    await page.reload();
    await sees(page.getByRole("list", { name: "Activity" }), "tool/before");
    expect(await dev.trace({ sessionId: first.id })).not.toBeEmpty();

    writeFiles(dev.bundle, { ".claude/settings.local.json": {} });
    using events = await dev.stream("/api/project/events");
    await dev.save({ "AGENTS.md": "Changed." });
    expect((await events.next(({ event }) => event === "source.changed")).data.paths).toEqual(["AGENTS.md"]);

    await button(page, "Restart").dblclick({ delay: 100 });
    await page.waitForURL((address) => !address.href.includes(first.id));
    await sees(rows(page), "15000");
    expect(await rows(page).innerText()).not.toContain("delete");
    await button(page, "End").dblclick({ delay: 100 });
    await button(page, "Remove").waitFor();
    expect((await dev.get("/api/sessions")).body.sessions.map(({ state }) => state)).toEqual([
      "terminated",
      "terminated",
    ]);
  });

  test.each([390, 960])(
    "every control of a run, and the build's state, is on a screen of %d px",
    async (width) => {
      const { id } = await (await server()).invoke("tool:bundle/digits", {});
      const { page } = await open(`/routes/tool/bundle/digits?invocation=${id}`, {
        viewport: { width, height: 800 },
      });
      for (const control of [
        page.getByRole("radio", { name: "Details" }),
        page.getByRole("img", { name: /^Built/ }),
      ]) {
        await control.hover();
        const box = await control.boundingBox();
        expect(box.x + box.width).toBeLessThanOrEqual(width);
      }
    },
  );
});
