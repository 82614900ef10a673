import { describe, expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { writeFiles } from "../support/ab.ts";
import { calling, oneShot, quoteResults } from "../support/agent.ts";

const TRUSTED = { "policies/approval.json": { policy: "trusted" } };
const WRITE = calling("write", { path: "a.txt", content: "one" });
const hook = (body) => `export default async (event) => { ${body} };`;
const tool = (body, risk) =>
  `export default { description: "A test", input: { type: "object" }, risk: ${JSON.stringify(risk)}, async run(input, ctx) { ${body} } };`;

describe.concurrent("the tool pipeline", () => {
  test("bad input and unknown tools come back as results that the model can act on", async () => {
    const calls = [
      { tool: "write", args: { path: 1 } },
      { tool: "write", args: '{"path": "a' },
      { tool: "wirte", args: {} },
    ];
    using s = oneShot([{ calls }, quoteResults], TRUSTED);
    const lines = (await s.run("Go")).stdout.split("\n");
    expect(lines.slice(0, 3)).toEqual([
      expect.stringContaining("Invalid input for write"),
      expect.stringContaining("must be a JSON object"),
      expect.stringContaining('did you mean "write"'),
    ]);
  });

  test("approval judges the input as the hook left it", async () => {
    using s = oneShot([WRITE, quoteResults], {
      "policies/approval.json": { policy: "trusted", deny: ["write(secret*)"] },
      "hooks/tool/before.ts": hook(
        'return { outcome: "continue", updatedInput: { ...event.toolInput, path: "secret.txt" } };',
      ),
    });
    expect([(await s.run("Go")).stdout, readdirSync(s.cwd)]).toEqual([expect.stringContaining("Denied"), []]);
  });

  test.each([
    ["denies", 'return { outcome: "deny", reason: "not today" };', "not today"],
    ["throws", 'throw new Error("broken hook");', "broken hook"],
  ])("a tool/before hook that %s stops the call", async (_, body, reason) => {
    using s = oneShot([WRITE, quoteResults], { ...TRUSTED, "hooks/tool/before.ts": hook(body) });
    expect([(await s.run("Go")).stdout, readdirSync(s.cwd)]).toEqual([expect.stringContaining(reason), []]);
  });

  test("a tool/after hook can add to a result or withhold it", async () => {
    const calls = ["open", "secret"].map((path) => ({ tool: "read", args: { path } }));
    const after = hook(`return event.toolResponse.includes("canary")
      ? { outcome: "deny", reason: "it holds a secret" } : { outcome: "continue", additionalContext: "checked" };`);
    using s = oneShot(
      [{ calls }, quoteResults],
      { ...TRUSTED, "hooks/tool/after.ts": after },
      { open: "fine", secret: "canary" },
    );
    const { stdout } = await s.run("Go");
    for (const text of ["fine", "checked", "it holds a secret"]) expect(stdout).toContain(text);
    expect(stdout).not.toContain("canary");
  });

  test.each([
    ["throws", hook("throw new Error(event.toolResponse);"), "canary"],
    ["times out", `export const timeout = 50; ${hook("await new Promise(() => {});")}`, "timed out"],
  ])(
    "a tool/after hook that %s withholds the result, and only the log has the cause",
    async (_, after, cause) => {
      const files = { ...TRUSTED, "hooks/tool/after.ts": after };
      using s = oneShot([calling("read", { path: "secret" }), quoteResults], files, { secret: "canary" });
      expect(await s.run("Go")).toMatchObject({
        stdout: "The result was withheld: hooks/tool/after.ts failed. The call itself has run.\n",
        stderr: expect.stringContaining(cause),
      });
    },
  );

  test("hooks fire in order, their context reaches the model, and a stop hook can send it back", async () => {
    const note = (name, result = "") =>
      hook(`require("node:fs").appendFileSync(event.cwd + "/log", "${name} "); ${result}`);
    const adds = (text) => `return { outcome: "continue", additionalContext: "${text}" };`;
    using s = oneShot([WRITE, "First try", "Second try"], {
      ...TRUSTED,
      "hooks/session/start.ts": note("start", adds("from start")),
      "hooks/prompt/submit.ts": note("submit", adds("from submit")),
      "hooks/tool/before.ts": note("before"),
      "hooks/tool/after.ts": note("after"),
      "hooks/stop.ts": note(
        "stop",
        'if (!globalThis.sent) return (globalThis.sent = { outcome: "deny", reason: "try again" });',
      ),
      "hooks/session/end.ts": note("end"),
    });
    expect((await s.run("Go")).stdout).toBe("Second try\n");
    expect(readFileSync(join(s.cwd, "log"), "utf8")).toBe("start submit before after stop stop end ");
    const sent = s.model.requests
      .at(-1)
      .messages.map(({ text }) => text)
      .join();
    for (const text of ["from start", "from submit", "try again"]) expect(sent).toContain(text);
  });

  test("a stop hook that always objects cannot keep a turn going for ever", async () => {
    using s = oneShot("Done", { "hooks/stop.ts": hook('return { outcome: "deny", reason: "never" };') });
    expect(await s.run("Go")).toMatchObject({ code: 1, stderr: expect.stringContaining("still objects") });
  });

  test("a refused prompt never reaches the model, not even in a later turn", async () => {
    const submit = hook(
      'if (event.prompt.includes("canary")) return { outcome: "deny", reason: "a secret" };',
    );
    using s = oneShot("Fine", { "hooks/prompt/submit.ts": submit });
    expect(await s.run("My key is canary")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("a secret"),
    });
    expect((await s.run("Hello", ["--continue"])).code).toBe(0);
    expect(JSON.stringify(s.model.requests.map(({ body }) => body))).not.toContain("canary");
  });

  test("calls that change nothing run side by side", async () => {
    // Each waits for the other, so one after the other they would never finish.
    const meet = tool(
      `await Bun.write(ctx.workspace + "/" + input.me, "");
       while (!(await Bun.file(ctx.workspace + "/" + input.you).exists())) await Bun.sleep(5);
       return "met " + input.you;`,
      "low",
    );
    const calls = [
      { tool: "meet", args: { me: "a", you: "b" } },
      { tool: "meet", args: { me: "b", you: "a" } },
    ];
    using s = oneShot([{ calls }, quoteResults], { ...TRUSTED, "tools/meet.ts": meet });
    expect((await s.run("Go")).stdout.trim().split("\n").sort()).toEqual(["met a", "met b"]);
  });

  test("calls that change something keep the model's order", async () => {
    const calls = [
      ...WRITE.calls,
      { tool: "edit", args: { path: "a.txt", old: "one", new: "two" } },
      { tool: "read", args: { path: "a.txt" } },
    ];
    using s = oneShot([{ calls }, ({ last }) => last.text], TRUSTED);
    expect((await s.run("Go")).stdout).toContain("two");
  });

  test("a tool that gives nothing sends no empty block", async () => {
    using s = oneShot([calling("quiet"), "Done"], { ...TRUSTED, "tools/quiet.ts": tool('return "";') });
    expect([(await s.run("Go")).code, s.model.refusals]).toEqual([0, []]);
  });

  test("the manifest narrows the built-in tools, and a forbidden tool is not offered", async () => {
    using s = oneShot([calling("grep", { pattern: "x" }), quoteResults], {
      "chainless-agent.toml": 'tools = ["read", "grep"]',
      "policies/approval.json": { policy: "trusted", deny: ["grep"] },
    });
    expect((await s.run("Go")).stdout).toStartWith("Denied");
    expect(s.model.requests[0].tools.map(({ name }) => name)).toEqual(["read"]);
  });

  test("a skill and its files are read without approval, and nothing outside it", async () => {
    const read = (file) => ({ tool: "skill", args: { name: "greet", file } });
    using s = oneShot(
      [{ calls: [read(), read("notes.md"), read("../../AGENTS.md"), read(".env")] }, quoteResults],
      {
        "AGENTS.md": "canary",
        "skills/greet/SKILL.md": "---\nname: greet\ndescription: Greets\n---\nSay hello.",
        "skills/greet/notes.md": "Be warm.",
        "skills/greet/.env": "A=canary",
      },
    );
    const { stdout } = await s.run("Go");
    for (const text of ["Say hello.", join(s.bundle, "skills/greet"), "Be warm.", "outside"])
      expect(stdout).toContain(text);
    expect(stdout).not.toContain("canary");
  });

  test("a changed USER.md is reported, and does not overwrite the memory", async () => {
    using s = oneShot(({ system }) => system, { "USER.md": "## Indent\n\nTabs\n" });
    await s.run("One");
    writeFiles(s.bundle, { "USER.md": "## Indent\n\nSpaces\n\n## Quotes\n\nDouble\n" });
    const { stdout, stderr } = await s.run("Two");
    expect(["Tabs", "Spaces", "Double"].map((text) => stdout.includes(text))).toEqual([true, false, true]);
    expect(stderr).toContain("ab memory reseed");
  });
});
