// SIGHUP.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { makeBundle, scratch, spawnAb, startAb, until, writeFiles } from "../support/ab.ts";
import { MODELS, startMockModel } from "../support/mocks/mock-model.ts";
import { describeWith } from "../support/programs.ts";
import { connect } from "../support/socket.ts";
import { call, post, reply, WRITE } from "./front-ends-support.ts";

const model = startMockModel((request) =>
  request.last.text === "Which?" ? /Version (\w+)/.exec(request.system)[1] : reply(request),
);
const tool = (text) =>
  `export default { description: "Says", input: { type: "object" }, risk: "low", run: () => "${text}" }`;
const release = (name, files) =>
  makeBundle({
    "AGENTS.md": `Version ${name}`,
    "policies/approval.json": { policy: "strict", allow: ["bash", "read", "say"] },
    "tools/say.ts": tool(name),
    ...files,
  });
const current = join(scratch(), "current");
const other = makeBundle({ "chainless-agent.toml": 'id = "other"', "AGENTS.md": "Version first" });

function deploy(folder) {
  symlinkSync(folder, `${current}.new`);
  renameSync(`${current}.new`, current);
  return folder;
}

let server = null;
let client = null;
beforeAll(async () => {
  deploy(release("one"));
  const args = ["serve", "--bundle", current, "--bundle", other, "--model", MODELS.anthropic];
  server = await startAb(args, { env: model.env });
  client = await connect(server);
});
afterAll(() => Promise.all([server.stop("SIGKILL"), model.stop()]));

const answer = async (sessionId, prompt) => (await client.say(sessionId, prompt)).payload.content;

/** Gives what was logged of the first bundle, once both have been dealt with. */
async function reload() {
  const from = server.stderr().length;
  const reports = () =>
    server
      .stderr()
      .slice(from)
      .match(/^\{.*reloaded.*\}$/gm) ?? [];
  server.child.kill("SIGHUP");
  await until(() => reports().length === 2);
  return reports()
    .map((line) => JSON.parse(line))
    .find(({ agent }) => agent === "test-agent");
}

test("a turn that waits for approval finishes on the old version, and the next has the new", async () => {
  const sessionId = await client.create();
  const calls = [...JSON.parse(WRITE.slice(5)), { tool: "say", args: {} }];
  const turn = answer(sessionId, `call ${JSON.stringify(calls)}`);
  const question = await client.next("question");
  deploy(release("two"));
  expect((await reload()).level).toBe("info");
  expect(await answer(await client.create(), "Which?")).toBe("two");

  await client.answer(question, true);
  expect(await turn).toBe("Result: one");
  expect(await answer(sessionId, call("say", {}))).toBe("Result: two");
  expect(await answer(sessionId, call("read", { path: "note.txt" }))).toContain("hello");
});

test.each([
  ["does not validate", { "mcp.json": "{" }, "mcp.json"],
  [
    "has a server that does not start",
    { "mcp.json": { mcpServers: { down: { command: "false" } } } },
    '"down"',
  ],
  ["has a tool that throws", { "tools/say.ts": `throw new Error("no tool");${tool("x")}` }, "no tool"],
  [
    "has a hook that throws",
    { "hooks/stop.ts": 'throw new Error("no hook");export default () => {}' },
    "no hook",
  ],
  ["has another id", { "chainless-agent.toml": 'id = "other"' }, 'belong to "test-agent"'],
])(
  "a version that %s leaves the old one serving, and holds up no other bundle",
  async (title, files, cause) => {
    deploy(release("bad", files));
    const word = title.replaceAll(" ", "_");
    writeFiles(other, { "AGENTS.md": `Version ${word}` });
    expect(await reload()).toMatchObject({ level: "error", message: expect.stringContaining(cause) });
    expect(await answer(await client.create(), call("say", {}))).toBe("Result: two");
    expect(
      await answer((await client.request("session-create", { agent: "other" })).sessionId, "Which?"),
    ).toBe(word);
    expect((await fetch(`${server.url}/readyz`)).status).toBe(200);
  },
);

test("an edit in place changes no code or skill until a reload that works", async () => {
  const skill = (text) => `---\nname: review\ndescription: Reviews.\n---\n${text}`;
  const folder = release("own", {
    "tools/say.ts": `import { word } from "../lib/word.ts"; import { more } from "more"; ${tool('" + word + more + "')}`,
    "tools/note.ts": `import { writeFileSync } from "node:fs"; import { name } from "../lib/name"; import data from "../lib/data.json";
      ${tool('" + (writeFileSync(`${import.meta.dir}/../${name}`, "x") ?? data.word) + "')}`,
    "lib/name.ts": 'export const name = "noted"',
    "lib/data.json": { word: "data" },
    "lib/word.ts": 'export const word = "old"',
    "policies/approval.json": { policy: "strict", allow: ["read", "say", "note"] },
    "node_modules/more/index.js": 'export const more = " code"',
    "skills/review/SKILL.md": skill("Old skill"),
    "skills/review/notes.txt": "Old notes",
  });
  const HOME = scratch();
  const own = await startAb(["serve", "--bundle", folder, "--model", MODELS.anthropic], {
    env: { ...model.env, HOME },
  });
  const ask = async (prompt) => {
    const asker = await connect(own);
    return (await asker.say(await asker.create(), prompt)).payload.content;
  };
  const copies = () => [...new Bun.Glob("**/last-good/*/tools/say.ts").scanSync({ cwd: HOME, dot: true })];
  const hangUp = async (count) => {
    own.child.kill("SIGHUP");
    await until(() => own.stderr().match(/reloaded/g)?.length === count);
  };
  await until(() => copies().length === 1);

  writeFiles(folder, { "lib/word.ts": "export const", "skills/review/SKILL.md": skill("New skill") });
  writeFiles(folder, { "lib/data.json": "{" });
  for (const file of ["skills/review/notes.txt", "lib/name.ts"]) rmSync(join(folder, file));
  for (const count of [0, 1, 2]) {
    if (count > 0) await hangUp(count);
    expect(await ask(call("say", {}))).toBe("Result: old code");
    expect(await ask(call("skill", { name: "review" }))).toContain("Old skill");
    expect(await ask(call("note", {}))).toBe("Result: data");
    // It throws unless the tool has written into the bundle's own folder.
    rmSync(join(folder, "noted"));
  }
  const shown = await ask(call("skill", { name: "review" }));
  expect(shown).toContain("Old skill");
  expect(await ask(call("read", { path: `${/\/\S+\/review/.exec(shown)[0]}/notes.txt` }))).toContain(
    "Old notes",
  );

  writeFiles(folder, { "lib/word.ts": 'export const word = "new"' });
  rmSync(join(folder, "tools/note.ts"));
  await hangUp(3);
  expect(await ask(call("say", {}))).toBe("Result: new code");
  expect([await own.stop(), copies()]).toEqual([0, []]);
});

test("the copy that a failed reload goes on from opens no file that was out of bounds", async () => {
  const folder = release("bounds", {
    "knowledge/open.md": "token: open",
    "knowledge/pay/list.md": "token: zqdenied",
    "skills/review/SKILL.md": "---\nname: review\ndescription: Reviews.\n---\nReview",
  });
  writeFiles(folder, {
    "policies/approval.json": { policy: "strict", deny: [`read(${folder}/knowledge/pay/*)`] },
  });
  const outside = join(scratch({ key: "token: zqoutside" }), "key");
  for (const link of ["knowledge/link.md", "skills/review/link.md"]) symlinkSync(outside, join(folder, link));
  const HOME = scratch();
  const own = await startAb(["serve", "--bundle", folder, "--model", MODELS.anthropic], {
    env: { ...model.env, HOME },
  });
  await until(() => [...new Bun.Glob("**/last-good/*/tools/say.ts").scanSync({ cwd: HOME, dot: true })][0]);
  writeFiles(folder, { "chainless-agent.toml": "id =" });
  own.child.kill("SIGHUP");
  await until(() => own.stderr().includes("was not reloaded"));

  async function ask(...words) {
    const body = JSON.stringify({
      model: "test-agent",
      messages: [{ role: "user", content: call(...words) }],
    });
    return (await (await post(`${own.url}/v1/chat/completions`, own.token, body)).json()).choices[0].message
      .content;
  }
  const found = await ask("search_knowledge", { query: "token" });
  expect(found.match(/token: \w+/g)).toEqual(["token: open"]);
  const copy = /start from (.*last-good.*)/.exec(found)[1];
  for (const file of ["knowledge/pay/list.md", "knowledge/link.md", "skills/review/link.md"])
    expect(await ask("read", { path: join(copy, file) })).not.toContain("token: zq");
  await own.stop();
});

test("the metrics count a failed reload until one succeeds", async () => {
  const headers = { authorization: `Bearer ${server.token}` };
  const metrics = async () => (await fetch(`${server.url}/metrics`, { headers })).text();
  rmSync(current);
  await reload();
  expect(await metrics()).toContain("\nab_bundles_stale 1");
  deploy(release("three"));
  await reload();
  expect(await metrics()).toContain("\nab_bundles_stale 0");
});

describeWith("bwrap", "background processes", () => {
  test("go on through a reload, unless the sandbox's policy has changed", async () => {
    const folder = deploy(release("four"));
    await reload();
    const sessionId = await client.create();
    const bash = (command) => answer(sessionId, call("bash", { command }));
    await bash("sleep 600 >/dev/null 2>&1 & echo $! > /tmp/pid");
    const check = "kill -0 $(cat /tmp/pid) && echo $((6 * 7)) alive";

    writeFiles(folder, { "AGENTS.md": "Version five" });
    await reload();
    deploy(release("six"));
    await reload();
    expect(await answer(sessionId, "Which?")).toBe("six");
    expect(await bash(check)).toContain("42 alive");

    deploy(release("seven", { "policies/sandbox.json": { maxFileBytes: 1000 } }));
    await reload();
    expect(await answer(sessionId, "Hello")).toContain("have been stopped");
    expect(await bash(check)).toContain("No such file");
  });
});

test("on a terminal, it reloads only what has consent, and stops when the terminal closes", async () => {
  let screen = "";
  const terminal = new Bun.Terminal({ data: (_, bytes) => (screen += Buffer.from(bytes)) });
  const bundle = makeBundle();
  const args = ["serve", "--bundle", bundle, "--port", "0", "--model", MODELS.anthropic];
  const child = spawnAb(args, { env: model.env, terminal });
  await until(() => screen.includes("listening"));
  child.kill("SIGHUP");
  await until(() => screen.includes('reloaded "test-agent"'));
  writeFiles(bundle, { "tools/say.ts": tool("new") });
  child.kill("SIGHUP");
  await until(() => screen.includes("it needs your consent"));

  terminal.close();
  child.kill("SIGHUP");
  expect(await child.exited).toBe(0);
});
