import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onPostgres, onSqlite } from "../store/databases.ts";
import { runAb, scratch, spawnAb, until } from "../support/ab.ts";
import { connect, deployment } from "../support/socket.ts";
import { FILES, reply } from "./store-bundle.ts";

const unzipped = (name) => Buffer.from(Bun.gunzipSync(readFileSync(join(import.meta.dir, "stores", name))));

function suite(name, restore, query) {
  const printed = JSON.parse(unzipped(`${name}.printed.json.gz`).toString());

  async function released() {
    const store = await restore();
    const setup = deployment(reply, { files: FILES, args: ["--store", store] });
    const options = { env: setup.env, cwd: setup.bundle };
    return {
      ...setup,
      store,
      ab: async (...args) => JSON.parse((await runAb([...args, "--store", store, "--json"], options)).stdout),
      asAnn: ({ url }) => connect({ url, token: printed.token }),
      [Symbol.dispose]: () => void setup.model.stop(),
    };
  }

  test("gives all that the release printed from it", async () => {
    using s = await released();
    expect(await s.ab("sessions", "show", printed.long.id)).toMatchObject(printed.long);
    expect(await s.ab("sessions", "show", printed.waiting.id)).toMatchObject(printed.waiting);
    expect(await s.ab("memory", "list", "--user", "ann")).toEqual(printed.memories);
    expect(await s.ab("memory", "list", "龙井", "--user", "ann")).toHaveLength(1);
    expect(await s.ab("token", "list")).toMatchObject(printed.tokens);
  });

  test("a compacted session goes on with its context and its grants, also from its new bookmark", async () => {
    using s = await released();
    for (let start = 0; start < 2; start++) {
      const server = await s.start();
      const client = await s.asAnn(server);
      // It was allowed with "always" before the compaction, so nobody is asked.
      expect((await client.say(printed.long.id, "call stamp")).payload.content).toBe("Done.");
      expect(s.model.requests.at(-1).messages.slice(0, printed.context.length)).toMatchObject(
        printed.context,
      );
      await server.stop();
    }
    const [{ bookmark }] = await query("SELECT max(bookmark) AS bookmark FROM ab_sessions", s.store);
    expect(JSON.parse(bookmark).after).toBeGreaterThan(20);
    expect(s.model.refusals).toEqual([]);
  });

  test("an approval that was open can be answered", async () => {
    using s = await released();
    const server = await s.start();
    const client = await s.asAnn(server);
    await client.request("session-resume", { sessionId: printed.waiting.id });
    await client.answer(await client.next("question"), true);
    expect((await client.next("tool.call.completed")).payload.result).toBe("Stamped.");
    const { content, usage } = (await client.next("assistant.final")).payload;
    expect(content).toBe("Done.");
    // The reply that the release got counts too.
    const [first, second] = (await s.ab("sessions", "show", printed.waiting.id)).events.filter(
      ({ type }) => type === "assistant.message",
    );
    expect(usage.inputTokens).toBe(first.usage.inputTokens + second.usage.inputTokens);
    await server.stop();
  });

  return { released, printed };
}

onSqlite("a store of the release", ({ query }) => {
  const restore = async () => {
    const path = join(scratch(), "store.db");
    writeFileSync(path, unzipped("sqlite.db.gz"));
    return path;
  };
  const { released, printed } = suite("sqlite", restore, query);

  test("is left as it was by a migration that fails halfway", async () => {
    using s = await released();
    await query("CREATE TABLE ab_audit (obstacle text)", s.store);
    expect((await runAb(["token", "list", "--store", s.store])).code).toBe(1);
    using database = new Database(s.store);
    expect(database.query("SELECT max(version) FROM ab_versions, ab_events").values()).toEqual([[1]]);
    database.run("DROP TABLE ab_audit");
    expect(await s.ab("sessions", "show", printed.long.id)).toMatchObject(printed.long);
  });
});

onPostgres("a store of the release", ({ createUrl, query }) => {
  const restore = async () => {
    const url = await createUrl();
    await query(unzipped("postgres.sql.gz").toString(), url);
    return url;
  };
  const { released, printed } = suite("postgres", restore, query);

  test("is left as it was by a kill in the middle of the migration", async () => {
    using s = await released();
    await using holder = new Bun.SQL(s.store, { max: 1 });
    // The migration changes this table late, and so waits there.
    await holder.unsafe("BEGIN; LOCK TABLE ab_tokens");
    const child = spawnAb(["token", "list", "--store", s.store]);
    await until(async () => (await query("SELECT 1 FROM pg_locks WHERE NOT granted", s.store)).length);
    child.kill("SIGKILL");
    await child.exited;
    await holder.unsafe("COMMIT");
    expect([...(await query("SELECT max(version) FROM ab_versions, ab_events", s.store))]).toEqual([
      { max: 1 },
    ]);
    expect(await s.ab("sessions", "show", printed.long.id)).toMatchObject(printed.long);
  });
});
