import { expect, test } from "bun:test";
import { connect, createServer } from "node:net";
import { stayConnected } from "../../../src/triggers/channels/slack/socket.ts";
import { until } from "../../support/ab.ts";
import { startMockSlack } from "../../support/mocks/mock-slack.ts";

test("a quiet socket is kept, and one that a router has dropped is replaced", async () => {
  const slack = startMockSlack();
  const links = [];
  const router = createServer((near) => {
    const link = { near, far: connect(Number(new URL(slack.env.SLACK_API).port), "127.0.0.1"), packets: 0 };
    for (const end of [near, link.far]) end.on("error", () => {});
    near.on("data", () => link.packets++);
    near.pipe(link.far).pipe(near);
    links.push(link);
  }).listen(0, "127.0.0.1");
  await until(() => router.listening);
  const api = { call: async () => ({ url: `ws://127.0.0.1:${router.address().port}/link` }) };
  const taken = [];
  const listener = { take: async (_, { event }) => void taken.push(event.text), warn() {}, pingMs: 250 };
  const stop = new AbortController();
  const connected = stayConnected(api, listener, stop.signal);

  await until(() => links[0]?.packets > 3);
  expect(links).toHaveLength(1);
  links[0].far.unpipe(links[0].near);
  await until(() => links[1]?.packets > 1);
  expect(await slack.send(slack.write("UALICE", "Still there?"))).toBe(true);
  expect(taken).toEqual(["Still there?"]);

  stop.abort();
  await connected;
  for (const { near, far } of links) for (const end of [near, far]) end.destroy();
  router.close();
  await slack.stop();
});
