import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { failureOf } from "../support/ab.ts";
import { note, onBoth, record } from "./databases.ts";

/** Half a character keeps a long text inside its row, as version 1 kept all. */
const filler = (sequence) => `Note ${sequence}${sequence % 34 === 0 ? "\ud800".padEnd(300_000) : ""}`;

onBoth("the log", ({ open, createUrl, query }) => {
  async function claimed(...ids) {
    const url = await createUrl();
    const { sessions } = await open(url);
    for (const id of ids) await sessions.create(record(id)).then(() => sessions.claim(id));
    return { sessions, url };
  }

  test("gives any range, either way, whatever its rows and pages", async () => {
    const { sessions } = await claimed("s");
    const events = [];
    for (const size of await fc.sample(fc.integer({ min: 1, max: 4 }), { seed: 2, numRuns: 150 })) {
      const row = Array.from({ length: size }, (_, index) => {
        const sequence = (events.length + index + 1) * 2;
        return note(sequence, sequence % 100 === 0 ? `${sequence}`.repeat(400_000) : filler(sequence));
      });
      await sessions.append("s", row);
      events.push(...row);
    }
    const bound = fc.option(fc.nat(800), { nil: undefined });
    const property = fc.asyncProperty(bound, bound, fc.boolean(), async (after, through, newestFirst) => {
      const wanted = events.filter(({ sequence }) => sequence > (after ?? 0) && sequence <= (through ?? 800));
      const read = await Array.fromAsync(sessions.read("s", { after, through, newestFirst }));
      expect(read).toEqual(newestFirst ? wanted.reverse() : wanted);
    });
    await fc.assert(property, { seed: 4, numRuns: 30 });
  });

  test("keeps a long text outside its rows, once for a session, until that is deleted", async () => {
    const { sessions, url } = await claimed("a", "b");
    const text = "\ufeff汉\0\u0001".repeat(5000);
    for (const id of ["a", "b"])
      for (const sequence of [1, 2]) await sessions.append(id, [note(sequence, text)]);
    const column = async (select) => [...(await query(select, url))].map((row) => Object.values(row)[0]);
    expect(Number(await column("SELECT max(length(events)) FROM ab_log"))).toBeLessThan(300);
    expect(await column("SELECT session FROM ab_contents ORDER BY session")).toEqual(["a", "b"]);
    await sessions.delete("a");
    expect(await column("SELECT session FROM ab_contents")).toEqual(["b"]);
    expect(await Array.fromAsync(sessions.read("b"))).toEqual([note(1, text), note(2, text)]);
  });

  test("a reader whose session is deleted under it gets no reference in place of a text", async () => {
    const { sessions } = await claimed("s");
    for (const sequence of [1, 2])
      await sessions.append("s", [note(sequence, `${sequence}`.repeat(5_000_000))]);
    const reading = sessions.read("s");
    await reading.next();
    await sessions.delete("s");
    expect((await failureOf(reading.next())).code).toBe("SESSION_NOT_FOUND");
  });

  test("text that spells a reference, or differs in half a character, stays itself", async () => {
    const { sessions, url } = await claimed("s");
    const long = "x".repeat(5000);
    await sessions.append("s", [note(1, long)]);
    const [{ reference }] = await query("SELECT reference FROM ab_contents", url);
    const events = [reference, `${long}\ud800`, `${long}\udc00`].map((text, index) => note(index + 2, text));
    await sessions.append("s", events);
    expect(await Array.fromAsync(sessions.read("s", { after: 1 }))).toEqual(events);
  });

  test("skips only a number that no event has or is about to get", async () => {
    const { sessions } = await claimed("s");
    await sessions.append("s", [note(1)]);
    expect(await sessions.skip("s", 2)).toBe(false);
    await sessions.append("s", [], { release: true });
    const tries = [];
    for (const sequence of [1, 3, 2, 2, 3]) tries.push(await sessions.skip("s", sequence));
    expect(tries).toEqual([false, false, true, true, true]);
    expect((await sessions.get("s")).sequence).toBe(3);
  });
});
