import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { FairPool } from "../../src/system/fair-pool.ts";
import { nextTask } from "../../src/system/waiting.ts";

/** A pool whose calls last until they are ended. */
function setUp(size, isExclusive = true) {
  const pool = new FairPool({ size, idleMs: 60_000, isExclusive });
  const live = new Set();
  const running = [];
  function start() {
    const member = { usable: true, keys: new Set(), stop: async () => live.delete(member) };
    live.add(member);
    return member;
  }
  const call = (claim) =>
    pool.use({ key: claim.user, ...claim }, start, (member) => {
      member.keys.add(claim.key ?? claim.user);
      return new Promise((resolve) => running.push({ ...claim, member, resolve }));
    });
  function end(index) {
    running.splice(index, 1)[0]?.resolve();
    return nextTask();
  }
  return { pool, live, running, call, end };
}

test("whatever happens, a member serves one key, the bounds hold, and every call gets its turn", async () => {
  const step = fc.record({
    kind: fc.constantFrom("call", "call", "call", "end", "leave"),
    user: fc.constantFrom("ann", "bob", "cy", "di", "operator"),
    index: fc.nat(4),
    isUrgent: fc.boolean(),
  });
  const play = async (steps, isExclusive) => {
    const { pool, live, running, call, end } = setUp(8, isExclusive);
    const calls = [];
    for (const { kind, user, index, isUrgent } of steps) {
      const key = user + index;
      if (kind === "call") calls.push(call({ user, key, sessionId: key, isUrgent }));
      await (kind === "end" ? end(index) : kind === "leave" && pool.leave(key));
      await nextTask();
      expect(live.size).toBeLessThanOrEqual(8);
      expect([...live].every(({ keys }) => keys.size === 1)).toBe(true);
      expect(running.every(({ member }) => live.has(member))).toBe(true);
      const keys = [...live].flatMap((member) => [...member.keys]);
      expect(keys.filter((key) => key.startsWith("ann")).length).toBeLessThanOrEqual(3);
      if (isExclusive) expect(new Set(running.map(({ member }) => member)).size).toBe(running.length);
      else expect(new Set(keys).size).toBe(keys.length);
    }
    while (running.length > 0) await end(0);
    await Promise.all(calls);
    await pool.close(new Error("closed"));
    expect(live.size).toBe(0);
  };
  const steps = fc.array(step, { minLength: 30, maxLength: 80 });
  await fc.assert(fc.asyncProperty(steps, fc.boolean(), play), { seed: 15, numRuns: 100 });
});

test("a crowd leaves room for hooks and newcomers, and a free place goes to whoever has least", async () => {
  const { running, call, end } = setUp(8);
  const users = () => running.map(({ user }) => user).filter((user) => user !== "operator");
  for (let count = 0; count < 20; count++) void call({ user: "operator" });
  await nextTask();
  expect(running).toHaveLength(6);
  void call({ user: "operator", isUrgent: true });
  void call({ user: "ann" });
  void call({ user: "operator", isUrgent: true });
  void call({ user: "bob" });
  await nextTask();
  expect([running.length, users()]).toEqual([8, ["ann"]]);
  await end(0);
  expect(users()).toEqual(["ann", "bob"]);
});

test("a member whose session ends during a call stops after it, and closing fails those who wait", async () => {
  const { pool, live, call, end } = setUp(1);
  void call({ user: "ann", sessionId: "s" });
  await nextTask();
  await pool.leave("s");
  expect(live.size).toBe(1);
  await end(0);
  expect(live.size).toBe(0);

  void call({ user: "ann" });
  const waiting = call({ user: "bob" }).catch(({ message }) => message);
  await pool.close(new Error("closed"));
  expect(await waiting).toBe("closed");
});
