import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { parse } from "csv-parse/sync";
import { runAb } from "../support/ab.ts";
import { connect, deployment } from "../support/socket.ts";
import { call, FILES, post, reply, WRITE } from "./front-ends-support.ts";
import { PROTOCOLS } from "./protocols.ts";

const files = {
  ...FILES,
  "policies/approval.json": {
    policy: "strict",
    allow: ["glob", "task", "crash"],
    deny: ["read(hidden.txt)"],
  },
  "subagents/helper.md": "---\ndescription: Helps.\n---\nHelp.\n",
  "tools/crash.ts": `export default { description: "Kills ab", input: { type: "object" },
    run({ pid }) { process.kill(pid, "SIGKILL"); return new Promise(() => {}); } };`,
};
const GLOB = call("glob", { pattern: "*.md" });

const lineOf = ({ kind, name, decision, decidedBy }) =>
  [kind, name, decision, decidedBy].filter(Boolean).join(" ");

function audited(more = {}, args = []) {
  const setup = deployment(reply, { files: { ...files, ...more }, args });
  const ab = (...words) => runAb(words, { env: setup.env });
  const records = async (user) => JSON.parse((await ab("audit", "--json", "--user", user)).stdout);
  return {
    ...setup,
    ab,
    records,
    lines: async (user) => (await records(user)).map(lineOf),
    token: async (...words) => (await ab("token", "create", ...words)).stdout.trim(),
  };
}

describe("the audit log", () => {
  const s = audited();
  let server = null;
  beforeAll(async () => {
    server = await s.start();
  });
  afterAll(() => Promise.all([server.stop("SIGKILL"), s.model.stop()]));

  /** The lines between the start and the end of one user's turns. */
  const steps = async (user) => (await s.lines(user)).filter((line) => /^(tool|approval)/.test(line));
  const TURN = ["turn started", "tool glob allowed rule", "tool.end glob succeeded", "turn.end answered"];
  const ofTurns = (records) => records.filter(({ kind }) => /^(turn|tool)/.test(kind));

  test.each(Object.keys(PROTOCOLS))("has a turn and its call on %s", async (protocol) => {
    await PROTOCOLS[protocol](server.url, await s.token(protocol), GLOB);
    const records = ofTurns(await s.records(protocol));
    expect(records.map(lineOf)).toEqual(TURN);
    for (const record of records) expect(record).toMatchObject({ protocol, bundle: "test-agent" });
    expect(records[1].details.args).toEqual({ pattern: "*.md" });
  });

  test("has the terminal's, which stay when their session is deleted", async () => {
    await s.ab("agent", "--bundle", s.bundle, "--model", "claude-sonnet-4-6", "-p", GLOB);
    const [{ session }] = ofTurns(await s.records("operator"));
    expect((await s.ab("sessions", "delete", session)).code).toBe(0);
    const records = ofTurns(await s.records("operator"));
    expect(records.map(({ protocol }) => protocol)).toEqual(TURN.map(() => "terminal"));
  });

  test("says what the user answered", async () => {
    const client = await connect({ url: server.url, token: await s.token("asked") });
    const sessionId = await client.create();
    for (const answer of [false, "interrupt", "always", undefined]) {
      const id = client.send("session-message", { sessionId, content: WRITE });
      const question = answer !== undefined && (await client.next("question"));
      if (answer === "interrupt") await client.request("session-interrupt", { sessionId });
      else if (question) await client.answer(question, answer);
      await client.end(id);
    }
    expect(await steps("asked")).toEqual([
      ...["approval write denied user", "tool write denied user"],
      ...["approval write withdrawn", "tool write withdrawn"],
      ...["approval write always user", "tool write allowed user", "tool.end write succeeded"],
      ...["tool write allowed rule", "tool.end write succeeded"],
    ]);
  });

  test("has refused, invalid and subagents' calls, with content only in the details", async () => {
    const token = await s.token("varied");
    const prompts = [
      call("read", { path: "hidden.txt" }),
      WRITE,
      call("PRIVATE", { password: "hunter22", note: "made-up-anthropic-key", long: "x".repeat(50_000) }),
      call("task", { agent: "helper", prompt: GLOB }),
    ];
    for (const prompt of prompts) await PROTOCOLS.openai(server.url, token, prompt);
    expect(await steps("varied")).toEqual([
      ...["tool read denied rule", "tool write denied policy", "tool invalid"],
      ...[
        "tool task allowed rule",
        "tool glob allowed rule",
        "tool.end glob succeeded",
        "tool.end task succeeded",
      ],
    ]);
    const records = (await s.records("varied")).filter(({ kind }) => kind === "tool");
    expect(records[2].details.args).toEqual({
      password: "[redacted]",
      note: "[redacted]",
      long: `${"x".repeat(1999)}…`,
    });
    expect(records[4].details.parent).toBe(records[3].call);
    expect(JSON.stringify(records.map(({ details: _, ...kept }) => kept))).not.toMatch(
      /PRIVATE|hidden|note\.txt/,
    );
  });

  test("keeps text as text in a terminal and in a spreadsheet", async () => {
    const token = await s.token("portal", "--gateway");
    const client = await connect({ url: server.url, token: await s.token("odd") });
    const id = '=HYPERLINK("x",\n\u001b[2J)';
    const content = call("glob", { pattern: "\u009b2J\u202e" });
    client.socket.send(
      JSON.stringify({ id, type: "session-message", sessionId: await client.create(), content }),
    );
    await client.end(id);
    const body = { model: "test-agent", messages: [{ role: "user", content: "say hi" }] };
    await post(`${server.url}/v1/chat/completions`, token, body, { "x-ab-user": "\u009b2J" });

    const [text, json, csv] = await Promise.all(
      [[], ["--json"], ["--csv"]].map(async (flags) => (await s.ab("audit", ...flags)).stdout),
    );
    for (const output of [text, json, csv]) expect(output).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
    const rows = ofTurns(parse(csv, { columns: true })).filter(({ user }) => user === "odd");
    expect(rows[0].call).toStartWith('\'=HYPERLINK("x",\n');
    expect(JSON.parse(rows[1].details).args.pattern).toBe("\u009b2J\u202e");
    expect(JSON.parse(json).find(({ user, kind }) => user === "odd" && kind === "turn").call).toBe(id);
  });

  test("takes --since as a time or a while ago, and refuses what is neither", async () => {
    const count = async (since) =>
      JSON.parse((await s.ab("audit", "--json", "--since", since)).stdout).length;
    await PROTOCOLS.openai(server.url, await s.token("late"), "say hi");
    expect(await count("1h")).toBe(await count("2020-01-01"));
    expect(await count((await s.records("late")).at(-1).time)).toBeWithin(1, 3);
    expect(await count("2999-01-01T00:00+01:00")).toBe(0);
    for (const since of ["2030-02-31", "yesterday", "5"]) {
      expect((await s.ab("usage", "--since", since)).stderr).toContain(`--since cannot be "${since}"`);
    }
  });

  test("follows an approval over a restart", async () => {
    const [first, token] = await Promise.all([s.start(), s.token("patient")]);
    const before = await connect({ url: first.url, token });
    const sessionId = await before.create();
    const id = before.send("session-message", { sessionId, content: WRITE });
    const question = await before.next("question");
    await first.stop();
    const after = await connect({ url: server.url, token });
    await after.answer(question, true);
    await after.end(id);
    const records = ofTurns(await s.records("patient"));
    expect(records.map(lineOf)).toEqual([
      ...["turn started", "tool write withdrawn", "turn.end suspended"],
      ...["turn resumed", "tool write allowed user", "tool.end write succeeded", "turn.end answered"],
    ]);
    expect(new Set(records.map(({ protocol }) => protocol))).toEqual(new Set(["socket"]));
    expect(await steps("patient")).toContain("approval write allowed user");
  });

  test.each(["socket", "openai"])("has a call on %s that was running at a kill -9", async (protocol) => {
    const [doomed, token] = await Promise.all([s.start(), s.token(`killed-${protocol}`)]);
    await PROTOCOLS[protocol](doomed.url, token, call("crash", { pid: doomed.child.pid })).catch(() => {});
    await doomed.child.exited;
    expect(await steps(`killed-${protocol}`)).toEqual(["tool crash allowed rule"]);
  });
});

test("the audit log names a hook or a timeout that decides, and has the arguments that a hook left", async () => {
  const hook = `export default ({ toolName }) => ({
    read: { outcome: "deny" }, glob: { outcome: "continue", updatedInput: { pattern: "safe" } } })[toolName];`;
  const s = audited({ "hooks/tool/before.ts": hook }, ["--approval-timeout", "1"]);
  const server = await s.start();
  for (const prompt of [call("read", { path: "a" }), GLOB, WRITE]) {
    await PROTOCOLS.socket(server.url, server.token, prompt);
  }
  await server.stop("SIGKILL");
  await s.model.stop();
  const records = (await s.records("operator")).filter(({ kind }) => ["tool", "approval"].includes(kind));
  expect(records.map(lineOf)).toEqual([
    "tool read denied hook",
    "tool glob allowed rule",
    "approval write denied timeout",
    "tool write denied timeout",
  ]);
  expect(records[1].details.args).toEqual({ pattern: "safe" });
});
