// No write replaces what the model, or the approver, has not seen.
import { expect, test } from "bun:test";
import { appendFileSync, readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { digestOf } from "../../src/tools/builtin/files/seen.ts";
import { makeBundle, scratch, startAb, until } from "../support/ab.ts";
import { calling, oneShot, quoteResults } from "../support/agent.ts";
import { connect, deployment } from "../support/socket.ts";

const READ = calling("read", { path: "a" });
const WRITE = calling("write", { path: "a", content: "new\n" });
const EDIT = calling("edit", { path: "a", old: "one", new: "1" });
const quote = (request) => ({ text: quoteResults(request) });
const page = (offset) => calling("read", { path: "a", offset, limit: 1 });
const together = (...steps) => ({ calls: steps.flatMap(({ calls }) => calls) });
const SAVE = calling("bash", { command: "echo mine >> a" });
const TASK = calling("task", { agent: "helper", prompt: "Do it" });
const DONE = { text: "Done" };
const HELPER = { "subagents/helper.md": "---\ndescription: Helps\n---\nHelp." };
/** One step for each request, whether the agent or its subagent makes it. */
function inTurn(steps) {
  const left = [...steps];
  return (request) => {
    const step = left.shift() ?? quote;
    return typeof step === "function" ? step(request) : step;
  };
}
const OLD = "one\ntwo\n";

test.each([
  ["without a read", [WRITE], "you have not read it", OLD],
  ["after a read", [READ, WRITE], "Wrote", "new\n"],
  ["in the step of the read", [together(READ, WRITE)], "you have not read it", OLD],
  ["after a part", [page(1), WRITE], "lines that you have not read", OLD],
  ["after the last part", [page(2), WRITE], "lines that you have not read", OLD],
  ["after every part", [together(page(2), page(1)), WRITE], "Wrote", "new\n"],
  ["after someone has saved", [READ, SAVE, WRITE], "has changed since", `${OLD}mine\n`],
  ["after a save and an edit", [READ, SAVE, EDIT, WRITE], "has changed since", "1\ntwo\nmine\n"],
  ["after a save and another read", [READ, SAVE, READ, WRITE], "Wrote", "new\n"],
  ["after its own changes", [READ, together(EDIT, WRITE, WRITE)], /Replaced.*\nWrote.*\nWrote/, "new\n"],
  ["after a subagent's read", [TASK, READ, DONE, WRITE], "you have not read it", OLD],
  ["after a subagent's edit", [READ, TASK, EDIT, DONE, WRITE], "has changed since", "1\ntwo\n"],
  ["by a subagent after its parent's read", [READ, TASK, WRITE, quote], "you have not read it", OLD],
  ["by a subagent after its own read", [TASK, READ, WRITE, quote], "Wrote", "new\n"],
])("a write %s", async (_, steps, answer, content) => {
  using s = oneShot(inTurn(steps), HELPER, { a: OLD });
  expect((await s.run("Go", ["--approval", "trusted"])).stdout).toMatch(answer);
  expect(readFileSync(join(s.cwd, "a"), "utf8")).toBe(content);
  expect(readdirSync(s.cwd)).toEqual(["a"]);
});

test.each([
  [1, "new\n"],
  [2, OLD],
])("a script of version %i that writes without reading", async (version, content) => {
  using s = oneShot([], { "s.json": { version, turns: [{ replies: [WRITE, DONE] }] } }, { a: OLD });
  await s.run("Go", ["--approval", "trusted", "--model", `script:${join(s.bundle, "s.json")}`]);
  expect(readFileSync(join(s.cwd, "a"), "utf8")).toBe(content);
});

test("the lock of a killed process is taken over", async () => {
  const lock = `.ab-${digestOf("a")}.lock`;
  using s = oneShot([EDIT, quote], {}, { a: OLD, [lock]: "half" });
  utimesSync(join(s.cwd, lock), 1, 1);
  expect((await s.run("Go", ["--approval", "trusted"])).stdout).toContain("Replaced");
  expect(readdirSync(s.cwd)).toEqual(["a"]);
});

/** Runs a turn up to its approval, lets `meanwhile` happen, and approves whatever is asked. */
async function approveAfter(steps, meanwhile, { restart = false } = {}) {
  const file = join(scratch({ a: OLD }), "a");
  const s = deployment(inTurn(steps), {
    files: { ...HELPER, "policies/approval.json": { policy: "trusted", ask: ["write", "edit"] } },
    args: ["--project", join(file, "..")],
  });
  let server = await s.start();
  try {
    let client = await connect(server);
    const sessionId = await client.create();
    const id = client.send("session-message", { sessionId, content: "Go" });
    const first = await client.next("question");
    if (restart) await server.stop("SIGKILL");
    meanwhile(file);
    if (restart) {
      server = await s.start();
      client = await connect(server);
      await client.request("session-resume", { sessionId });
    }
    await client.answer(first, true);
    const isNew = (frame) => frame.type === "question" && frame.requestId !== first.requestId;
    const second = await Promise.race([client.next(isNew), client.end(id).then(() => undefined)]).catch(
      () => {},
    );
    if (second) await client.answer(second, true);
    const { messages } = await until(() => s.model.requests.findLast((_, at) => at >= steps.length));
    return { second, told: quoteResults({ messages }), content: readFileSync(file, "utf8") };
  } finally {
    await server.stop("SIGKILL");
    await s.model.stop();
  }
}

const save = (file) => appendFileSync(file, "mine\n");

test.each([
  ["write", [READ, WRITE]],
  ["edit", [EDIT]],
  ["subagent's edit", [TASK, EDIT]],
])("an approved %s is refused if the file was saved meanwhile", async (_, steps) => {
  expect(await approveAfter(steps, save)).toMatchObject({
    told: expect.stringContaining("changed while the approval was open"),
    content: `${OLD}mine\n`,
  });
});

test("an approval to create a file does not replace one that has appeared", async () => {
  const create = calling("write", { path: "b", content: "new" });
  const { told } = await approveAfter([create], (file) => writeFileSync(join(file, "../b"), "mine"));
  expect(told).toContain("changed while the approval was open");
});

test("what was read and approved before a restart still holds, unless the file has changed", async () => {
  const restart = { restart: true };
  expect(await approveAfter([READ, WRITE], () => {}, restart)).toMatchObject({
    second: undefined,
    content: "new\n",
  });
  expect(await approveAfter([READ, WRITE], save, restart)).toMatchObject({
    told: expect.stringContaining("has changed since"),
    content: `${OLD}mine\n`,
  });
  const { second, content } = await approveAfter([EDIT], save, restart);
  expect(JSON.stringify(second)).toContain("mine");
  expect(content).toBe("1\ntwo\nmine\n");
});

test("eight sessions on two servers edit one file, and every change holds", async () => {
  const names = Array.from({ length: 8 }, (_, session) =>
    Array.from({ length: 20 }, (_, n) => `${session}.${n}`),
  );
  const text = (state) =>
    names
      .flat()
      .map((name) => `<${name} ${state}>\n`)
      .join("") + "filler\n".repeat(20_000);
  const project = scratch({ a: text("old") });
  const turns = names.map((own, session) => {
    const edits = own.map((name) =>
      calling("edit", { path: "a", old: `<${name} old>`, new: `<${name} new>` }),
    );
    return { prompt: `session ${session}`, replies: [together(...edits), DONE] };
  });
  const script = join(scratch({ "s.json": { version: 2, turns } }), "s.json");
  const bundle = makeBundle();
  const args = [
    "serve",
    "--bundle",
    bundle,
    "--model",
    `script:${script}`,
    "--project",
    project,
    "--approval",
    "trusted",
  ];
  const servers = await Promise.all([startAb(args), startAb(args)]);
  try {
    await Promise.all(
      turns.map(async ({ prompt }, session) => {
        const client = await connect(servers[session % 2]);
        await client.say(await client.create(), prompt);
        expect(client.all("tool.call.completed").flatMap(({ payload }) => payload.error ?? [])).toEqual([]);
      }),
    );
    expect(readFileSync(join(project, "a"), "utf8") === text("new")).toBe(true);
    expect(readdirSync(project)).toEqual(["a"]);
  } finally {
    await Promise.all(servers.map((server) => server.stop("SIGKILL")));
  }
});
