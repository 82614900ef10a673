import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { DAY_MS } from "../../src/store/accounts/calls.ts";
import { NO_USAGE } from "../../src/wire/content.ts";
import { onBoth } from "./databases.ts";

const time = fc.integer({ min: 0, max: 12 }).map((quarters) => (quarters * DAY_MS) / 4);
const call = fc.record({
  timestamp: time,
  model: fc.constantFrom("a", "b"),
  inputTokens: fc.nat(3),
  costUsd: fc.constantFrom(undefined, 0, 0.25, 2),
});

const eventOf = ({ timestamp, model, ...counts }) => ({
  ...{ type: "model.called", purpose: "turn", bundleVersion: "1", outcome: "answered" },
  ...{ timestamp, model, usage: { ...NO_USAGE, ...counts } },
});

onBoth("accounts", ({ open }) => {
  test("the totals are those of the calls, however they were written and wherever --since falls", async () => {
    const store = await open();
    let run = 0;
    const property = fc.asyncProperty(fc.array(fc.array(call)), time, async (writes, since) => {
      const user = `user-${run++}`;
      const subject = { user, bundle: "b", session: "s" };
      await Promise.all(writes.map((calls) => store.sessions.account(subject, calls.map(eventOf), [])));
      const byModel = Map.groupBy(
        writes.flat().filter(({ timestamp }) => timestamp >= since),
        ({ model }) => model,
      );
      const totals = await store.usage.totals("model", { user, since });
      expect(totals.map(({ key }) => key)).toEqual([...byModel.keys()].sort());
      for (const total of totals) {
        const calls = byModel.get(total.key);
        const sum = (share) => calls.reduce((all, each) => all + share(each), 0);
        expect({ ...total, costUsd: total.costUsd ?? 0 }).toMatchObject({
          calls: calls.length,
          inputTokens: sum(({ inputTokens }) => inputTokens),
          costUsd: sum(({ costUsd = 0 }) => costUsd),
          unpricedCalls: sum(({ costUsd, inputTokens }) => Number(costUsd === undefined && inputTokens > 0)),
        });
      }
    });
    await fc.assert(property, { seed: 17, numRuns: 20 });
  });

  test("a day's spending starts anew at midnight", async () => {
    const { sessions, usage } = await open();
    const calls = [DAY_MS - 2, DAY_MS - 1, DAY_MS].map((timestamp) =>
      eventOf({ timestamp, model: "a", costUsd: 0.5 }),
    );
    for (const event of calls)
      await sessions.account({ user: "operator", bundle: "b", session: "s" }, [event], []);
    expect([await usage.spent("operator", 0), await usage.spent("operator", DAY_MS)]).toEqual([1, 0.5]);
    expect(await usage.totals("day", { since: DAY_MS - 1 })).toMatchObject([
      { key: "1970-01-01", calls: 1 },
      { key: "1970-01-02", calls: 1 },
    ]);
  });

  test("audit records of one moment come back in order over several pages, and bounded", async () => {
    const { sessions, audit } = await open();
    const events = Array.from({ length: 2100 }, (_, index) => ({ time: 5, kind: "tool", call: `${index}` }));
    await sessions.account({ user: "ann", bundle: "b", session: "s" }, [], events);
    await audit.record({ user: "bob" }, { kind: "login", details: { many: Array(5000).fill('"\0') } });
    const read = async (filter) => (await Array.fromAsync(audit.read(filter))).flat();
    expect(await read({ user: "ann" })).toMatchObject(events);
    const [login, ...rest] = await read({ since: 6 });
    expect([login.user, login.bundle, rest]).toEqual(["bob", undefined, []]);
    expect(JSON.stringify(login.details).length).toBeWithin(4000, 8001);
  });
});
