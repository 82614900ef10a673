// What the chat page asks of the socket: pages of turns, search and memories, each for its own user alone.
import { expect, test } from "bun:test";
import { tokenFor } from "../../support/ab.ts";
import { startPostgres } from "../../support/postgres.ts";
import { describeWith } from "../../support/programs.ts";
import { connect, served } from "../../support/socket.ts";

function reply({ last }) {
  if (last.text === "Remember") return { calls: [{ tool: "remember", args: { content: "Likes tea" } }] };
  if (last.text === "Wait") return { calls: [{ tool: "ask", args: { question: "Well?" } }] };
  return "Fine.";
}

const files = { "policies/approval.json": { policy: "trusted" } };

async function otherUser({ env, server }, args = []) {
  const token = await tokenFor("bob", env, args);
  return connect({ url: server.url, token });
}

async function searches(args = []) {
  await using s = await served(reply, { files, args });
  const { client, sessionId } = s;
  const said = ['50% of "C:\\tmp_1"', "Привет, ÉCOLE", "季度报告 😀", `${"long ".repeat(2000)}needle`];
  for (const text of ["A title", ...said]) await client.say(sessionId, text);
  await client.say(sessionId, "Regretted");
  await client.request("session-rewind", { sessionId, before: client.all("turn.started").at(-1).sequence });
  const count = async (query, by = client) =>
    (await by.request("session-search", { query })).payload.matches.length;

  for (const query of ["a TITLE", '% of "c:\\TMP_', "привет, école", "报告 😀", "Needle", "fine."]) {
    expect([query, await count(query)]).toEqual([query, 1]);
  }
  // The last two are in the log, but nobody said them.
  for (const query of ["5_%", "пока", "regretted", "turn.started", "inputTokens"]) {
    expect([query, await count(query)]).toEqual([query, 0]);
  }
  expect(await count("needle", await otherUser(s, args))).toBe(0);
}

test("a search finds what was said, in any case and script", () => searches());

describeWith("initdb", "on PostgreSQL", () => {
  test("a search finds the same", async () => {
    const postgres = await startPostgres();
    await searches(["--store", await postgres.createDatabase()]).finally(() => postgres.remove());
  });
});

test("pages of events hold whole turns that still count, and a resume goes on from them", async () => {
  await using s = await served(reply, { files });
  const { client, sessionId } = s;
  for (const text of ["One", "Remember", "Three", "Regretted"]) await client.say(sessionId, text);
  await client.request("session-rewind", { sessionId, before: client.all("turn.started").at(-1).sequence });
  client.send("session-message", { sessionId, content: "Wait" });
  await client.next("question");

  const late = await connect(s.server);
  const page = async (before) =>
    (await late.request("session-history", { sessionId, events: true, limit: 2, before })).payload;
  const outline = ({ events }) => events.map(({ payload }) => payload.tool ?? payload.content);
  const latest = await page();
  expect(outline(latest)).toEqual(["Remember", "remember", "remember", "Fine.", "Three", "Fine."]);
  const first = await page(latest.before);
  expect([outline(first), first.before]).toEqual([["One", "Fine."], undefined]);

  const resumed = await late.request("session-resume", { sessionId, after: latest.through, history: false });
  await late.next("question");
  expect(resumed.payload.history).toEqual([]);
  expect(late.all("turn.started").map(({ payload }) => payload.content)).toEqual(["Wait"]);
  expect((await late.request("session-list")).payload.sessions[0].activity).toBe("waiting");

  const bob = await otherUser(s);
  const [memory] = (await late.request("memory-list")).payload.memories;
  expect(memory).toMatchObject({ content: "Likes tea", agent: "test-agent" });
  expect((await bob.request("session-history", { sessionId, events: true })).payload.code).toBe(
    "SESSION_NOT_FOUND",
  );
  expect((await bob.request("memory-list")).payload.memories).toEqual([]);
  expect((await bob.request("memory-forget", { memoryId: memory.id })).payload.success).toBe(false);
});

test("a missing key is named to the operator and in the log, and to no other user", async () => {
  await using s = await served(reply, { env: { ANTHROPIC_API_KEY: "" } });
  const bob = await otherUser(s);
  const { message } = (await bob.say(await bob.create(), "Hi")).payload;
  expect(message).toBe("The agent's model is not set up. Tell whoever runs this server.");
  expect(JSON.stringify(bob.frames)).not.toContain("ANTHROPIC_API_KEY");
  expect((await s.client.say(s.sessionId, "Hi")).payload.message).toContain("ANTHROPIC_API_KEY");
  expect(s.server.stderr()).toMatch(/failed: .*ANTHROPIC_API_KEY/);
});
