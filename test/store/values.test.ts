import { expect, test } from "bun:test";
import { existsSync, readFileSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { openStore } from "../../src/store/open.ts";
import { createSealer } from "../../src/store/sealing.ts";
import { ABSENT } from "../../src/store/types.ts";
import { failureOf, scratch } from "../support/ab.ts";
import { onBoth } from "./databases.ts";

const key = { user: "ann", bundle: "shop", kind: "note", name: "a" };
const [OLD, NEW] = ["old", "new"].map((word) => word.repeat(11));

onBoth("values", ({ open, createUrl, query }) => {
  test("an id's sources are kept apart from its data", async () => {
    const { sources, values, memories } = await open(await createUrl());
    for (const source of ["oci://a", "oci://a"]) await sources.add("shop", source);
    expect([await sources.list("shop"), await sources.hasData("shop")]).toEqual([["oci://a"], false]);
    await values.set(key, 1);
    await memories.add({ bundle: "notes", user: "ann" }, { scope: "agent", content: "A fact" });
    expect(await Promise.all(["shop", "notes", "other"].map(sources.hasData))).toEqual([true, true, false]);
  });

  test("of the writers that saw one revision, one wins", async () => {
    const url = await createUrl();
    const stores = [await open(url), await open(url)];
    const { values } = stores[0];
    const race = async (revision) => {
      const won = await Promise.all(
        stores.map((store, index) => store.values.set(key, { index }, { revision })),
      );
      expect(won.filter(Boolean)).toHaveLength(1);
      expect(await values.get(key)).toEqual({
        value: { index: won.findIndex(Boolean) },
        revision: won.find(Boolean),
      });
      return won.find(Boolean);
    };
    const first = await race(ABSENT);
    const second = await race(first);
    expect([await values.delete(key, first), await values.delete(key, second)]).toEqual([false, true]);
    await race(ABSENT);
    expect(await values.set(key, "stale", { revision: first })).toBeUndefined();
  });

  test("a value that has expired is gone, and others are listed by any part of their key", async () => {
    const { values } = await open();
    const bob = { ...key, user: "bob" };
    await values.set(bob, null, { expiresAt: Date.now() + 60_000 });
    const revision = await values.set(key, 1, { expiresAt: Date.now() - 1 });
    expect([await values.get(key), await values.set(key, 2, { revision })]).toEqual([undefined, undefined]);
    expect(await values.list({ kind: "note" })).toEqual([bob]);
    expect(await values.set(key, 3, { revision: ABSENT })).toBeNumber();
    expect([await values.list({}), await values.list({ user: "ann" })]).toEqual([[key, bob], [key]]);
  });

  test("a sealed value opens only in its row and with its key, and a wrong key loses nothing", async () => {
    const url = await createUrl();
    async function withKey(secretKey, work) {
      const store = await openStore({ url, home: scratch(), secretKey });
      return work(store.sealed).finally(() => store.close());
    }
    const read = (secretKey, at = key) => withKey(secretKey, (sealed) => sealed.get(at));
    await withKey(OLD, (sealed) => sealed.set(key, "hunter2-hunter2"));
    expect(JSON.stringify(await query("SELECT * FROM ab_values", url))).not.toContain("hunter2");
    expect((await failureOf(read(NEW))).message).toContain("encrypted with another key");
    expect((await failureOf(read(undefined))).message).toContain("AB_SECRET_KEY is not set");
    expect((await failureOf(read("short"))).message).toContain("shorter than 32");
    expect((await read(`${NEW}, ${OLD}`)).value).toBe("hunter2-hunter2");
    await query("UPDATE ab_values SET owner = 'bob'", url);
    expect((await failureOf(read(OLD, { ...key, user: "bob" }))).message).toContain("belongs elsewhere");
  });
});

test("a key file is made by the first write, not by a read, and only its owner can read it", async () => {
  const file = join(scratch(), "secret-key");
  const sealed = await createSealer({ file }).seal("text", []);
  if (process.platform !== "win32") expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(await createSealer({ file }).unseal(sealed, [])).toBe("text");
  renameSync(file, `${file}.away`);
  expect((await failureOf(createSealer({ file }).unseal(sealed, []))).hint).toContain(file);
  expect(existsSync(file)).toBe(false);
  const secretKey = readFileSync(`${file}.away`, "utf8");
  expect(await createSealer({ secretKey }).unseal(sealed, [])).toBe("text");
  expect((await failureOf(createSealer({}).check())).code).toBe("SECRET_KEY");
});

test("any text comes back from its own place, and from no other", async () => {
  const sealer = createSealer({ secretKey: NEW });
  const place = fc.array(fc.string({ maxLength: 2 }), { maxLength: 3 });
  const property = fc.asyncProperty(fc.string({ unit: "binary" }), place, place, async (text, own, other) => {
    const sealed = await sealer.seal(text, own);
    expect(await sealer.unseal(sealed, own)).toBe(text);
    if (!Bun.deepEquals(own, other)) await expect(sealer.unseal(sealed, other)).rejects.toThrow("elsewhere");
  });
  await fc.assert(property, { seed: 1 });
});
