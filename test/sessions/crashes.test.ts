// Kills a loaded server again and again, then checks what its clients were told against what it kept.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { scratch, until } from "../support/ab.ts";
import { startPostgres } from "../support/postgres.ts";
import { describeWith } from "../support/programs.ts";
import { connect, deployment } from "../support/socket.ts";

const KILLS = 50;
const SESSIONS = 6;

const TOOL = `import { appendFileSync } from "node:fs";
  export default { description: "Notes that it ran", input: { type: "object" },
    run({ prompt }, { workspace }) { appendFileSync(workspace + "/runs", prompt + "\\n"); return "ok"; } };`;

function reply({ last }) {
  if (last.role === "tool") return { text: "That is done now.", paceMs: 1 };
  return { calls: [{ tool: "note", args: { prompt: last.text.match(/prompt-\d+$/)[0] } }] };
}

async function survive(args) {
  const project = scratch();
  const setup = deployment(reply, {
    args: ["--project", project, ...args],
    files: { "tools/note.ts": TOOL },
  });
  const everything = [];
  const seen = new Map();
  let prompts = 0;

  async function attach(server) {
    const client = await connect(server);
    client.socket.addEventListener("message", ({ data }) => {
      const frame = JSON.parse(data);
      everything.push(frame);
      if (frame.sessionId)
        seen.set(frame.sessionId, Math.max(seen.get(frame.sessionId) ?? 0, frame.sequence));
      if (frame.type === "question") client.answer(frame, true).catch(() => {});
    });
    while (seen.size < SESSIONS) await client.create().then((id) => until(() => seen.has(id)));
    return client;
  }

  async function talk(client, sessionId, turns) {
    const { payload } = await client.request("session-resume", { sessionId, after: seen.get(sessionId) });
    if (payload.running)
      await client.next((frame) => frame.sessionId === sessionId && frame.type === "assistant.final");
    for (let turn = 0; turn < turns; turn++) {
      const end = await client.say(sessionId, `prompt-${prompts++}`);
      if (end.type !== "assistant.final") throw new Error(JSON.stringify(end));
    }
  }

  for (const frames of await fc.sample(fc.integer({ min: 1, max: 250 }), { seed: 11, numRuns: KILLS })) {
    const server = await setup.start();
    const client = await attach(server);
    const talking = Promise.allSettled(
      [...seen.keys()].map((sessionId) => talk(client, sessionId, Infinity)),
    );
    await Promise.race([client.next(() => client.frames.length > frames), talking]);
    await server.stop("SIGKILL");
    for (const { reason } of await talking) expect(reason.message).toStartWith("The socket closed");
  }

  const server = await setup.start();
  const client = await attach(server);
  await Promise.all([...seen.keys()].map((sessionId) => talk(client, sessionId, 1)));
  const told = everything.filter(({ type }) => /^(turn\.started|tool\.call\.|assistant\.final)/.test(type));

  const auditor = await connect(server);
  for (const sessionId of seen.keys()) await auditor.request("session-resume", { sessionId, after: 0 });
  await auditor.request("ping");
  const kept = auditor.frames.filter(({ type }) =>
    /^(turn\.started|tool\.call\.|assistant\.final)/.test(type),
  );
  const ids = (frames) => frames.map(({ eventId }) => eventId).sort();
  expect(ids(told)).toEqual(ids(kept));

  const runs = readFileSync(join(project, "runs"), "utf8").trim().split("\n");
  expect(runs.length).toBeGreaterThan(KILLS);
  expect(runs).toEqual([...new Set(runs)]);
  expect(kept.some(({ payload }) => payload.error?.includes("interrupted"))).toBe(true);
  expect(setup.model.refusals).toEqual([]);
  await server.stop();
  setup.model.stop();
}

const TITLE = `over ${KILLS} kills, nothing is missed or doubled, no tool runs twice, and every session goes on`;

test(`SQLite: ${TITLE}`, () => survive([]), 300_000);

describeWith("initdb", "crashes on PostgreSQL", () => {
  let postgres = null;
  beforeAll(async () => {
    postgres = await startPostgres();
  });
  afterAll(() => postgres.remove());

  test(TITLE, async () => survive(["--store", await postgres.createDatabase()]), 300_000);
});
