import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { SCHEMA_VERSION } from "../../src/store/schema.ts";
import { failureOf, until } from "../support/ab.ts";
import { note, onBoth, record, spawnWithStore } from "./databases.ts";

onBoth("sessions", ({ open, createUrl, query }) => {
  async function twoProcesses() {
    const url = await createUrl();
    const [one, two] = [await open(url), await open(url)];
    await one.sessions.create(record("s"));
    return { one: one.sessions, two: two.sessions, url };
  }

  test("a session is the log of its events", async () => {
    const { one, two } = await twoProcesses();
    expect(await one.claim("s")).toEqual({ ...record("s"), sequence: 0, state: "idle" });
    await one.append("s", [note(1), note(4)], { title: "First" });
    await one.append("s", [note(9)], { title: "Second" });
    await one.append("s", [], { release: true });
    const updatedAt = note(9).timestamp;
    expect(await two.get("s")).toEqual(
      record("s", { title: "First", updatedAt, sequence: 9, state: "idle" }),
    );
    expect(await Array.fromAsync(two.read("s"))).toEqual([note(1), note(4), note(9)]);
    expect(await Array.fromAsync(two.read("s", { after: 1 }))).toEqual([note(4), note(9)]);
  });

  test("lists by tenant, most recently used first", async () => {
    const { sessions } = await open();
    await sessions.create(record("old"));
    await sessions.create(record("new", { updatedAt: 4 }));
    await sessions.create(record("bob", { user: "bob", updatedAt: 3 }));
    await sessions.create(record("other", { bundle: "other", updatedAt: 2 }));
    const ids = async (filter, limit = 9) => (await sessions.list(filter, limit)).map(({ id }) => id);
    expect(await ids({}, 3)).toEqual(["new", "bob", "other"]);
    expect(await ids({ user: "ann" })).toEqual(["new", "other", "old"]);
    await sessions.claim("old");
    await sessions.append("old", [note(1)]);
    expect(await ids({ user: "ann", bundle: "bundle" })).toEqual(["old", "new"]);
  });

  test("any text survives, in ids too", async () => {
    const { sessions } = await open();
    const unit = fc.constantFrom(
      "\0",
      "\u0001",
      "0001",
      "\ud800",
      "\udc00",
      "\ufeff",
      "?",
      "'",
      "\\",
      "汉",
      "😀",
    );
    let count = 0;
    const property = fc.asyncProperty(fc.string({ unit }), async (text) => {
      const id = `${text}${count++}`;
      await sessions.create(record(id, { user: text }));
      await sessions.claim(id);
      await sessions.append(id, [note(1, text)], { title: text, release: true });
      expect(await sessions.get(id)).toMatchObject({ id, user: text, title: text });
      expect(await Array.fromAsync(sessions.read(id))).toEqual([note(1, text)]);
    });
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });

  test("one claim wins, and only its holder appends", async () => {
    const { one, two } = await twoProcesses();
    const claims = await Promise.all([one, two, one, two].map((sessions) => sessions.claim("s")));
    expect(claims.filter(Boolean)).toHaveLength(1);
    const [winner, loser] = claims[0] ? [one, two] : [two, one];
    expect(await winner.claim("s")).toBeUndefined();
    expect((await loser.get("s")).state).toBe("running");
    expect((await failureOf(loser.append("s", [note(1)]))).code).toBe("CLAIM_LOST");
    await winner.append("s", [note(1)], { release: true });
    expect(await loser.claim("s")).toMatchObject({ state: "idle", sequence: 1 });
    expect(await loser.claim("missing")).toBeUndefined();
  });

  test("an abandoned session says so to whoever comes next", async () => {
    const { one, two } = await twoProcesses();
    for (const next of [one, two]) {
      await one.claim("s");
      await one.abandon("s");
      expect((await next.claim("s")).state).toBe("abandoned");
    }
  });

  test("an append that fails changes nothing", async () => {
    const { one } = await twoProcesses();
    await one.claim("s");
    await one.append("s", [note(1)]);
    const failure = await failureOf(one.append("s", [note(1, "again")], { release: true, title: "Lost" }));
    expect(failure.code).toBe("STORE_ERROR");
    expect(await one.get("s")).toMatchObject({ state: "running", title: "" });
  });

  test("deleting takes events and session memories, and stops a running turn's appends", async () => {
    const url = await createUrl();
    const { sessions, memories } = await open(url);
    const viewer = { bundle: "bundle", user: "ann", sessionId: "s" };
    await sessions.create(record("s"));
    await sessions.claim("s");
    await sessions.append("s", [note(1)]);
    await memories.add(viewer, { scope: "session", content: "for now only" });
    const kept = await memories.add(viewer, { scope: "user", content: "lasting" });
    expect([await sessions.delete("s"), await sessions.delete("s")]).toEqual([true, false]);
    expect((await failureOf(sessions.append("s", [note(2)]))).code).toBe("CLAIM_LOST");
    expect(await Array.fromAsync(sessions.read("s"))).toEqual([]);
    expect(await memories.list(viewer, 9)).toEqual([kept]);
    expect(await query("SELECT * FROM ab_terms", url)).toHaveLength(1);
  });

  test("kill -9 frees the claim and loses nothing that was acknowledged", async () => {
    const { one, url } = await twoProcesses();
    for (let round = 0; round < 3; round++) {
      const child = spawnWithStore(
        url,
        `let { sequence } = await store.sessions.claim("s");
        for (;;) {
          await store.sessions.append("s", [note(++sequence)]);
          require("node:fs").writeSync(1, sequence + "\\n");
        }`,
      );
      let output = "";
      for await (const text of child.stdout.pipeThrough(new TextDecoderStream())) {
        if (output === "") {
          expect(await one.claim("s")).toBeUndefined();
          child.kill("SIGKILL");
        }
        output += text;
      }
      const session = await until(() => one.claim("s"));
      expect(session.state).toBe("abandoned");
      expect(session.sequence).toBeGreaterThanOrEqual(Number(output.trim().split("\n").at(-1)));
      expect(await Array.fromAsync(one.read("s"))).toHaveLength(session.sequence);
      await one.append("s", [], { release: true });
    }
  });

  test("first opens may race", async () => {
    const url = await createUrl();
    const children = [1, 2, 3].map(() => spawnWithStore(url, "await store.close()"));
    await Promise.all([open(url), open(url), open(url)]);
    expect(await Promise.all(children.map((child) => child.exited))).toEqual([0, 0, 0]);
    expect(await query("SELECT * FROM ab_versions", url)).toHaveLength(SCHEMA_VERSION);
  });

  test("a newer format is refused", async () => {
    const { url } = await twoProcesses();
    await query("INSERT INTO ab_versions VALUES (99)", url);
    const failure = await failureOf(open(url));
    expect(failure.message).toContain(
      `has format version 99, and this ab reads up to version ${SCHEMA_VERSION}`,
    );
  });
});
