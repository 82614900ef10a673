import { expect, test } from "bun:test";
import { Conversation } from "../../src/agent/conversation.ts";
import { Connection } from "../../src/serve/socket/connection.ts";
import { StateCache } from "../../src/sessions/state-cache.ts";
import { makeBundle, runAb } from "../support/ab.ts";

test("a parent that writes faster than ab answers is made to wait", async () => {
  const input = '{"id":1,"type":"session-list"}\n'.repeat(15_000);
  const { stdout, code } = await runAb(["serve", "--stdio", "--bundle", makeBundle()], { input });
  expect([code, stdout.match(/"session\.list"/g).length]).toEqual([0, 15_000]);
});

test("a connection that renews its token watches only the latest", async () => {
  const watches = [];
  const authenticate = async () => ({ user: "alice", onLapse: (until) => watches.push(until) });
  const sessions = { within: () => sessions };
  const connection = new Connection({ authenticate, sessions }, { send() {}, close() {} });
  for (const id of [1, 2, 3]) connection.receive(JSON.stringify({ id, type: "auth", token: "t" }));
  await connection.idle();
  expect(watches.map(({ aborted }) => aborted)).toEqual([true, true, false]);
  connection.close();
  expect(watches[2].aborted).toBe(true);
});

test("idle sessions with images leave memory by their size", () => {
  const cache = new StateCache();
  const put = (id, bytes) => {
    const conversation = new Conversation();
    conversation.add({ role: "user", content: [{ type: "image", data: "A".repeat(bytes) }] });
    cache.put(id, { conversation, sequence: 1 });
  };
  const sizes = { old: 36e6, middle: 36e6, recent: 36e6, huge: 97e6 };
  for (const [id, bytes] of Object.entries(sizes)) put(id, bytes);
  cache.close();
  expect(Object.keys(sizes).filter((id) => cache.take(id))).toEqual(["middle", "recent"]);
});
