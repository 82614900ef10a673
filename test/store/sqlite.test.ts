import { expect, test } from "bun:test";
import { readdirSync, statSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { openStore } from "../../src/store/open.ts";
import { describeError } from "../../src/wire/failure.ts";
import { failureOf, scratch } from "../support/ab.ts";
import { describeWith } from "../support/programs.ts";
import { onSqlite, record, spawnWithStore } from "./databases.ts";

onSqlite("the file", ({ open, createUrl }) => {
  test("is for its owner only", async () => {
    const home = join(scratch(), "home");
    const store = await openStore({ home });
    const modes = ["", "store.db", "store.db-wal"].map((name) => statSync(join(home, name)).mode & 0o777);
    await store.close();
    expect(modes).toEqual([0o700, 0o600, 0o600]);
  });

  test("leaves no lock files, even after a kill", async () => {
    const url = await createUrl();
    const locks = () => readdirSync(dirname(url)).filter((name) => name.includes("live"));
    await spawnWithStore(url, 'await store.sessions.claim("s"); process.kill(process.pid, "SIGKILL")').exited;
    expect(locks()).toHaveLength(1);
    await spawnWithStore(url, 'await store.sessions.claim("s"); process.exit()').exited;
    expect(locks()).toEqual([]);
  });

  test("a claim holds under another name for the file", async () => {
    const url = await createUrl();
    const { sessions } = await open(url);
    await sessions.create(record("s"));
    await sessions.claim("s");
    const link = join(scratch(), "link.db");
    symlinkSync(url, link);
    expect((await (await open(link)).sessions.get("s")).state).toBe("running");
  });

  test("something else at the path is named and left alone", async () => {
    const text = "Not a database. ".repeat(20);
    const folder = scratch({ "notes.txt": text });
    expect(describeError(await failureOf(open(join(folder, "notes.txt"))))).toMatch(
      /notes.txt.*not a database/,
    );
    expect(describeError(await failureOf(open(folder)))).toContain("must be a file");
    expect(await Bun.file(join(folder, "notes.txt")).text()).toBe(text);
  });
});

describeWith("bwrap", "a full disk", () => {
  test("gives a clear error, then recovery", async () => {
    const disk = scratch();
    const child = spawnWithStore(
      join(disk, "ab.db"),
      `const { sessions } = store;
      const filler = ${JSON.stringify(join(disk, "filler"))};
      await sessions.create(${JSON.stringify(record("s"))});
      await sessions.claim("s");
      await sessions.append("s", [note(1)]);
      await Bun.write(filler, new Uint8Array(2 ** 21)).catch(() => {});
      const { code, hint } = await sessions.append("s", [note(2, "x".repeat(400000))]).catch((error) => error);
      await sessions.abandon("s");
      await Bun.file(filler).delete();
      const { state } = await sessions.claim("s");
      await sessions.append("s", [note(3)], { release: true });
      const kept = (await Array.fromAsync(sessions.read("s"))).map((event) => event.sequence);
      console.log(JSON.stringify({ code, hint, state, kept }));`,
      ["bwrap", "--dev-bind", "/", "/", "--size", `${2 ** 20}`, "--tmpfs", disk],
    );
    const hint = expect.stringContaining("free space");
    expect(await child.stdout.json()).toEqual({
      code: "STORE_ERROR",
      hint,
      state: "abandoned",
      kept: [1, 3],
    });
  });
});
