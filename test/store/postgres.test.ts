import { expect, test } from "bun:test";
import { NotifyBus } from "../../src/store/postgres/bus.ts";
import { describeError } from "../../src/wire/failure.ts";
import { failureOf, until } from "../support/ab.ts";
import { PASSWORD } from "../support/postgres.ts";
import { note, onPostgres, record } from "./databases.ts";

function collect(bus, topic = "topic") {
  const messages = [];
  return Object.assign(messages, { stop: bus.subscribe(topic, (message) => messages.push(message)) });
}

onPostgres("replicas", ({ open, createUrl, query }, server) => {
  async function replicas() {
    const url = await createUrl();
    const [one, two] = [await open(url), await open(url)];
    await one.sessions.create(record("s"));
    await one.sessions.claim("s");
    return { one, two, url };
  }

  const eventually = (probe) => until(() => probe().catch(() => false));
  const becomes = (store, state) => eventually(async () => (await store.sessions.get("s")).state === state);

  test("the bus keeps order at any size, and never echoes", async () => {
    const { one, two, url } = await replicas();
    const three = await open(url);
    const [atOne, atThree, stopped] = [collect(one.bus), collect(three.bus), collect(three.bus)];
    stopped.stop();
    const texts = [
      "same",
      "same",
      "汉\0\ud800😀".repeat(30_000),
      ...Array.from({ length: 500 }, (_, n) => n),
    ];
    for (const [index, text] of texts.entries()) {
      one.bus.publish("topic", { from: "one", text });
      two.bus.publish("topic", { from: "two", text });
      one.bus.publish("other", text);
      if (index % 50 === 0) await Bun.sleep(0);
    }
    await until(() => atThree.length >= 2 * texts.length && atOne.length >= texts.length);
    const sentBy = (from) => texts.map((text) => ({ from, text }));
    expect([...atOne]).toEqual(sentBy("two"));
    expect(atThree.filter(({ from }) => from === "one")).toEqual(sentBy("one"));
    expect(stopped).toHaveLength(0);
  });

  test.each(["SIGINT", "SIGQUIT"])(
    "an outage (%s) gives clear errors, then all is regained",
    async (signal) => {
      const { one, two } = await replicas();
      const heard = collect(two.bus);
      await server().stop(signal);
      const calls = [
        one.ping(),
        one.sessions.append("s", [note(1)]),
        two.sessions.claim("s"),
        one.sessions.delete("s"),
      ];
      for (const failure of await Promise.all(calls.map(failureOf))) {
        expect(failure.code).toBe("STORE_ERROR");
        expect(describeError(failure)).toContain("Check that PostgreSQL is running");
        expect(Bun.inspect(failure)).not.toContain(PASSWORD);
      }
      await server().start();
      await becomes(two, "running");
      expect(await two.sessions.claim("s")).toBeUndefined();
      await one.sessions.append("s", [note(1)], { release: true });
      await until(() => {
        one.bus.publish("topic", "back");
        return heard.length > 0;
      });
    },
  );

  test("abandoning during an outage takes effect", async () => {
    const { one, two } = await replicas();
    await one.sessions.create(record("again"));
    await one.sessions.claim("again");
    await server().stop();
    await Promise.all([one.sessions.abandon("s"), one.sessions.abandon("again")]);
    await server().start();
    expect((await eventually(() => one.sessions.claim("again"))).state).toBe("abandoned");
    // Its process is alive again by now, so only the written abandonment can free it.
    await becomes(two, "abandoned");
    expect((await two.sessions.get("again")).state).toBe("running");
  });

  test("a process that lost its lock and its claim cannot append", async () => {
    const { one, two, url } = await replicas();
    await until(async () => {
      await query("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'", url);
      return two.sessions.claim("s").catch(() => false);
    });
    expect((await failureOf(one.sessions.append("s", [note(1)]))).code).toBe("CLAIM_LOST");
    expect(await Array.fromAsync(two.sessions.read("s"))).toEqual([]);
  });

  test("a bad URL is explained without its password", async () => {
    const url = await createUrl();
    const cases = [
      [url.replace(PASSWORD, "wrong-secret"), "Check the user and password"],
      [`${url.replace(/test\d+$/, "missing")}?application_name=secret`, "Create the database first"],
      [url.replace(PASSWORD, "12/secret"), "malformed"],
      [url.replace(PASSWORD, "a#secret"), "malformed"],
      [url.replace(PASSWORD, "secret").replace("postgres:", "postgre:"), "must be a postgres:// URL"],
    ];
    for (const [bad, advice] of cases) {
      const message = describeError(await failureOf(open(bad)));
      expect(message).toContain(advice);
      expect(message).not.toMatch(/secret|made-up/);
    }
  });
});

test("the bus batches a tick, and drops what a stalled database cannot take", async () => {
  const receiver = new NotifyBus("receiver", async () => {});
  const heard = collect(receiver);
  const batches = [];
  const sender = new NotifyBus("sender", async (payloads) => void batches.push(payloads));
  for (let count = 0; count < 40; count++) sender.publish("topic", "x".repeat(2 ** 20));
  await sender.close();
  expect(batches).toHaveLength(1);
  // A batch whose start was missed is passed over.
  for (const payload of [...batches[0].slice(1), ...batches[0]]) receiver.receive(payload);
  expect(heard).toHaveLength(16);
});
