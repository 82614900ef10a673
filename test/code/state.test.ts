// `ctx.state` and `ctx.sharedState`: real children on real stores.
import { afterEach, expect, test } from "bun:test";
import { createCodeRunner } from "../../src/code/runner.ts";
import { openStore } from "../../src/store/open.ts";
import { bundleTools } from "../../src/tools/bundle.ts";
import { textOf } from "../../src/wire/content.ts";
import { ANONYMOUS } from "../../src/wire/users.ts";
import { onBoth } from "../store/databases.ts";
import { cleanEnv, failureOf, scratch } from "../support/ab.ts";
import { calling, oneShot, quoteResults } from "../support/agent.ts";

const runners = [];
afterEach(() => Promise.all(runners.splice(0).map((runner) => runner.close())));

/** Gives a function that runs an expression within a tool. */
async function replica(store, key = "shop", top = "") {
  const root = scratch({
    "tools/t.ts": `${top}; export default { description: "d", input: { type: "object" },
      run: async ({ code }, { state, sharedState }) => [await eval("(async () => " + code + ")()")] };`,
  });
  const runner = createCodeRunner({ root, env: cleanEnv(), log() {} });
  runners.push(runner);
  const bundle = { key, tools: [{ name: "t", file: "tools/t.ts" }] };
  const [tool] = await bundleTools(bundle, runner, { values: async () => store.values });
  return async (code, user = "ann") =>
    JSON.parse(
      textOf(
        (await tool.run({ code }, { user, sessionId: "ses_1", workspace: { enter: () => root } })).content,
      ),
    )[0];
}

onBoth("state", ({ open, createUrl }) => {
  test("is one user's or the bundle's, and gives back what was put in", async () => {
    const store = await open(await createUrl());
    const [run, other] = [await replica(store), await replica(store, "other")];
    const value = { text: "清单\0", list: [0, false, null] };
    await run(`Promise.all([state.set("k", ${JSON.stringify(value)}), sharedState.set("k", 0)])`);
    const both = 'Promise.all([state.get("k"), sharedState.get("k")])';
    expect(await run(both)).toEqual([value, 0]);
    expect(await run(both, "bo")).toEqual([null, 0]);
    expect(await other(both)).toEqual([null, null]);
    expect((await store.users.list()).map(({ name }) => name)).toEqual(["ann"]);
    expect(await run('[await state.delete("k"), await state.delete("k")]')).toEqual([true, false]);
    await run('sharedState.update("k", () => undefined)');
    expect(await store.values.list({})).toEqual([]);
  });

  test("update loses nothing when calls race, in one process and on two replicas", async () => {
    const url = await createUrl();
    const replicas = [await replica(await open(url)), await replica(await open(url))];
    const count = 'Promise.all([1, 2, 3, 4, 5].map(() => sharedState.update("n", async (n = 0) => n + 1)))';
    const counts = await Promise.all(
      replicas.flatMap((run) => ["ann", "bo"].map((user) => run(count, user))),
    );
    expect(counts.flat().sort((a, b) => a - b)).toEqual(Array.from({ length: 20 }, (_, n) => n + 1));
  });
});

test("what is past a limit, or would be lost, is refused and changes nothing", async () => {
  const store = await openStore({ home: scratch() });
  const run = await replica(store);
  await run('state.set("k", 1)');
  for (const [code, complaint, user] of [
    ['state.set("k", "é".repeat(131_072))', "256 KiB"],
    ['state.set("k".repeat(257), 1)', "1 to 256 characters"],
    ["state.get()", "1 to 256 characters"],
    ['state.set("k", { seen: new Set([1]) })', "not a Set"],
    ['state.update("k", (n) => n + undefined)', "not NaN"],
    ['state.set("k", 2)', "names no user", ANONYMOUS],
  ]) {
    expect((await failureOf(run(code, user))).message).toContain(complaint);
  }
  expect(await run('state.get("k")')).toBe(1);

  const filler = (n) => store.values.set({ user: "ann", bundle: "shop", kind: "state", name: `${n}` }, n);
  await Promise.all(Array.from({ length: 997 }, (_, n) => filler(n)));
  const adding =
    'Promise.allSettled([..."abcd"].map((key) => state.set(key, 1).catch((e) => Promise.reject(e.message))))';
  expect((await run(adding)).flatMap(({ reason }) => reason ?? [])).toEqual(
    Array(2).fill(expect.stringContaining("already has 1000 keys")),
  );
  expect(await run('state.update("k", (n) => n + 1)')).toBe(2);

  await run("void (globalThis.kept = state)");
  expect((await failureOf(run('kept.set("k", 9)'))).message).toContain("after the call had ended");
  const hasty = await replica(store, "shop", "export const timeout = 100");
  expect((await failureOf(hasty('{ while (true) await state.get("k") }'))).message).toContain("timed out");
  await store.close();
});

test("state outlasts the run of ab, and the stop hook sees the user and the answer", async () => {
  using agent = oneShot([calling("count"), quoteResults, calling("count"), quoteResults], {
    "tools/count.ts": `export default { description: "d", input: { type: "object" },
      run: (_, ctx) => ctx.state.update("n", (n = 0) => n + 1) };`,
    "hooks/stop.ts":
      'export default ({ user, answer }) => void require("fs").appendFileSync("seen", user + answer);',
  });
  for (const stdout of ["1\n", "2\n"])
    expect(await agent.run("Go", ["--allow", "count"])).toMatchObject({ stdout });
  expect(await Bun.file(`${agent.cwd}/seen`).text()).toBe("operator1operator2");
});
