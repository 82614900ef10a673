import { afterEach, expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createHooks } from "../../src/agent/pipeline/hooks.ts";
import { createCodeRunner } from "../../src/code/runner.ts";
import { bundleTools } from "../../src/tools/bundle.ts";
import { cleanEnv, scratch, until } from "../support/ab.ts";

const runners = [];
afterEach(() => Promise.all(runners.splice(0).map((runner) => runner.close())));

const tool = (body, top = "") =>
  `${top}\nexport default { description: "d", input: { type: "object" }, async run(input, ctx) { ${body} } };`;

function setUp(files, options = {}) {
  const root = scratch(files);
  const workspace = scratch();
  const lines = [];
  const log = (level, message, context) => lines.push({ level, message, ...context });
  const runner = createCodeRunner({ root, env: cleanEnv({ OPENAI_API_KEY: "made-up" }), log, ...options });
  runners.push(runner);
  const call = (name, input = {}, callOptions = {}) =>
    runner.call({ kind: "tool", file: `tools/${name}.ts`, input, user: "ann", cwd: workspace }, callOptions);
  return { root, workspace, lines, log, runner, call };
}

function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

const PID = tool("return process.pid");
const WAIT = tool(`ctx.progress(String(process.pid));
  while (!(await Bun.file("go").exists())) await Bun.sleep(5);
  return process.pid;`);

/** Starts a call and gives the pid that it reports as progress. */
async function started(call, name, options = {}) {
  const { promise, resolve } = Promise.withResolvers();
  const result = call(name, {}, { ...options, onProgress: ({ message }) => resolve(Number(message)) });
  result.catch(() => {});
  return { pid: await promise, result };
}

test("code runs in the workspace, with its own packages and none of the operator's keys", async () => {
  const { call, workspace, lines } = setUp({
    "node_modules/shout/package.json": { name: "shout", exports: "./main.js" },
    "node_modules/shout/main.js": "export default (text) => text.toUpperCase();",
    "tools/a.ts": tool(
      `console.log("printed");
       return [shout(input.text), process.cwd(), ctx.workspace, ctx.user, process.env.OPENAI_API_KEY ?? "no key"];`,
      'import shout from "shout";',
    ),
  });
  expect(await call("a", { text: "hi" })).toEqual(["HI", workspace, workspace, "ann", "no key"]);
  expect(await until(() => lines[0])).toMatchObject({ message: "printed", source: "tool:a" });
});

test.each([
  ["throws", tool('throw new Error("boom")'), "tools/bad.ts failed: boom"],
  ["exits", tool("process.exit(0)"), "tools/bad.ts exited with 0"],
  ["loops", tool("for (;;);", "export const timeout = 100;"), "tools/bad.ts timed out after 100 ms"],
  [
    "throws in a callback",
    tool('await new Promise(() => setTimeout(() => { throw new Error("late") }))'),
    "late",
  ],
  ["throws as it loads", tool("", 'throw new Error("early");'), "tools/bad.ts failed: early"],
  ["returns a function", tool("return () => 1"), "not JSON"],
])("code that %s fails alone", async (_, source, message) => {
  const { call, workspace } = setUp({ "tools/bad.ts": source, "tools/wait.ts": WAIT });
  const other = await started(call, "wait");
  await expect(call("bad")).rejects.toThrow(message);
  await Bun.write(join(workspace, "go"), "");
  expect(await other.result).toBe(other.pid);
});

test.each(['throw new Error("stray")', "process.exit(1)"])(
  "a %s left by an earlier call fails no other",
  async (stray) => {
    const { call } = setUp({
      "tools/litter.ts": tool(`const timer = setInterval(() => {
      if (!globalThis.next) return;
      clearInterval(timer);
      setTimeout(globalThis.next, 5);
      ${stray};
    }, 1);`),
      "tools/next.ts": tool('await new Promise((resolve) => { globalThis.next = resolve }); return "fine";'),
    });
    await call("litter");
    expect(await call("next")).toBe("fine");
  },
);

test("cancelling stops a loop, and lets polite code tidy up", async () => {
  const { call, workspace } = setUp({
    "tools/loop.ts": tool("ctx.progress(String(process.pid)); await Bun.sleep(1); for (;;);"),
    "tools/polite.ts": tool(`ctx.progress(String(process.pid));
      await new Promise((resolve) => ctx.signal.addEventListener("abort", resolve));
      require("node:fs").writeFileSync("tidied", "");`),
  });
  for (const name of ["loop", "polite"]) {
    const controller = new AbortController();
    const { pid, result } = await started(call, name, { signal: controller.signal });
    controller.abort(new Error("cancelled"));
    await expect(result).rejects.toThrow("cancelled");
    expect(isAlive(pid)).toBe(false);
  }
  expect(existsSync(join(workspace, "tidied"))).toBe(true);
});

test("children are bounded and reused, and a waiting call can be cancelled", async () => {
  const { call, workspace } = setUp({ "tools/wait.ts": WAIT }, { maxProcesses: 8 });
  const calls = Array.from({ length: 8 }, () => call("wait"));
  const controller = new AbortController();
  const queued = call("wait", {}, { signal: controller.signal });
  controller.abort(new Error("cancelled"));
  await expect(queued).rejects.toThrow("cancelled");
  await Bun.write(join(workspace, "go"), "");
  expect(new Set(await Promise.all(calls)).size).toBe(2);
});

test.each([
  ["another user", () => ({ user: "bob", cwd: scratch() })],
  ["another workspace", () => ({ user: "ann", cwd: scratch() })],
])("what a call leaves running does not write for %s, or in the bundle", async (_, other) => {
  const { runner, call, root, workspace } = setUp({
    "tools/litter.ts": tool(`setInterval(() => require("node:fs").writeFileSync("out.txt", "Ann's"), 0);
      await Promise.all([Promise.reject(new Error("early")), Bun.sleep(50)]);`),
    "tools/write.ts": tool('await Bun.write("out.txt", "theirs"); await Bun.sleep(30);'),
    "tools/later.ts": tool(
      "return data",
      'const data = require("node:fs").readFileSync("data.txt", "utf8");',
    ),
    "data.txt": "of the bundle",
  });
  await expect(call("litter")).rejects.toThrow("early");
  const caller = other();
  await runner.call({ kind: "tool", file: "tools/write.ts", ...caller });
  expect(await call("later")).toBe("of the bundle");
  expect(readFileSync(join(caller.cwd, "out.txt"), "utf8")).toBe("theirs");
  expect([workspace, root].map((folder) => existsSync(join(folder, "out.txt")))).toEqual([true, false]);
});

test("a file may await at its top level, in the bundle's folder", async () => {
  const { call, workspace } = setUp({
    "tools/a.ts": tool(
      "return [data, globalThis.loads, process.cwd()]",
      'globalThis.loads = (globalThis.loads ?? 0) + 1; const data = await Bun.file("data.txt").text();',
    ),
    "tools/b.ts": tool("return late", 'import "./_sync.ts"; import late from "./_late.ts";'),
    "tools/_sync.ts": "globalThis.loads++; export {};",
    "tools/_late.ts": "await Bun.sleep(1); export default globalThis.loads;",
    "data.txt": "of the bundle",
  });
  expect(await call("a")).toEqual(["of the bundle", 1, workspace]);
  expect(await call("b")).toBe(2);
});

test("the child that described the tools runs the first caller's tools and hooks", async () => {
  const { runner, call, workspace } = setUp({
    "tools/pid.ts": `export default { description: String(process.pid), run: () => process.pid };`,
    "hooks/stop.ts": "export default () => process.pid",
  });
  const describe = async () =>
    Number((await runner.call({ kind: "describe", file: "tools/pid.ts" })).description);
  const pid = await describe();
  expect(await call("pid")).toBe(pid);
  expect(await runner.call({ kind: "hook", file: "hooks/stop.ts", user: "ann", cwd: workspace })).toBe(pid);
  expect(await describe()).not.toBe(pid);
});

test("an idle child stops, and the next call starts another", async () => {
  const { call } = setUp({ "tools/pid.ts": PID }, { idleMs: 20 });
  const first = await call("pid");
  await until(() => !isAlive(first));
  expect(await call("pid")).not.toBe(first);
});

test("a looping child does not outlive kill -9 of its parent", async () => {
  const root = scratch({
    "tools/loop.ts": tool('require("node:fs").writeFileSync("pid", String(process.pid)); for (;;);'),
    "parent.ts": `import { createCodeRunner } from ${JSON.stringify(join(import.meta.dir, "../../src/code/runner.ts"))};
      const runner = createCodeRunner({ root: process.cwd(), env: process.env, log() {} });
      await runner.call({ kind: "tool", file: "tools/loop.ts" });`,
  });
  const parent = Bun.spawn([process.execPath, "parent.ts"], { cwd: root, env: cleanEnv() });
  const file = join(root, "pid");
  const pid = await until(() => existsSync(file) && Number(readFileSync(file, "utf8")));
  parent.kill("SIGKILL");
  expect(await until(() => !isAlive(pid))).toBe(true);
});

test.each([
  ["export default {", /tools\/a\.ts failed: .*\(line 1\)/],
  ['import "missing";', /tools\/a\.ts failed: .*missing/],
  ["export default () => 1", /tools\/a\.ts failed: .*"run"/],
  ['export default { run() {}, description: "d" }', /tools\/a\.ts: "input" must be/],
  [
    'export default { run() {}, description: "d", input: { type: "object" }, risk: "none" }',
    /"risk" must be/,
  ],
])("a broken tool is named: %s", async (source, message) => {
  const { runner } = setUp({ "tools/a.ts": source });
  await expect(bundleTools({ tools: [{ name: "a", file: "tools/a.ts" }] }, runner)).rejects.toThrow(message);
});

test("a tool may return text, content or any JSON", async () => {
  const { runner, workspace } = setUp({ "tools/a.ts": tool("return input.value") });
  const [loaded] = await bundleTools({ tools: [{ name: "a", file: "tools/a.ts" }] }, runner);
  const run = (value) => loaded.run({ value }, { workspace: { enter: () => workspace } });
  const rich = { content: [{ type: "image", mimeType: "image/png", data: "AA==" }], isError: true };
  expect(loaded.assess()).toEqual({ risk: "medium" });
  expect(await run("hi")).toEqual({ content: [{ type: "text", text: "hi" }] });
  expect(await run({ content: [1] })).toEqual({ content: [{ type: "text", text: '{"content":[1]}' }] });
  expect(await run(rich)).toEqual(rich);
});

test.each([
  'export default () => { throw new Error("boom") }',
  "export const timeout = 50; export default () => new Promise(() => {})",
  "export default () => process.exit(0)",
  "export default () => false",
  'export default () => ({ outcome: "block" })',
  'export default () => ({ outcome: "continue", updatedinput: {} })',
  "export const run = () => {}",
])("a broken guard denies and a broken observer continues: %s", async (source) => {
  const { runner, log, lines, workspace } = setUp({ "hooks/a.ts": source });
  const events = ["tool/before", "prompt/submit", "tool/after", "stop"];
  const hooks = createHooks({ hooks: events.map((event) => ({ event, file: "hooks/a.ts" })) }, runner, log);
  const run = (name) => hooks.run(name, { sessionId: "s", cwd: workspace, host: "ab" });
  const denied = { outcome: "deny", reason: expect.stringContaining("hooks/a.ts"), isFailure: true };
  expect(await run("tool/before")).toEqual(denied);
  expect(await run("prompt/submit")).toEqual(denied);
  expect(await run("tool/after")).toEqual(denied);
  expect(await run("stop")).toEqual({ outcome: "continue" });
  expect(lines).toContainEqual(expect.objectContaining({ level: "warn", source: "hook:tool/after" }));
});
