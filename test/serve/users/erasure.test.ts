// `ab user` and `--retention`, on SQLite.
import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync, utimesSync } from "node:fs";
import { dirname, join } from "node:path";
import { discardUser, PrivateFolders } from "../../../src/sandbox/private-folders.ts";
import { openStore } from "../../../src/store/open.ts";
import { takeLock } from "../../../src/store/sqlite/presence.ts";
import { FATES } from "../../../src/store/users/erasure.ts";
import { nextTask } from "../../../src/system/waiting.ts";
import { obedient, take } from "../../credentials/support.ts";
import { runAb, scratch, startAb, tokenFor, until } from "../../support/ab.ts";
import { MODELS } from "../../support/mocks/mock-model.ts";
import { startPostgres } from "../../support/postgres.ts";
import { describeWith } from "../../support/programs.ts";
import { connect, served } from "../../support/socket.ts";
import { markedSleep } from "../../support/workspace.ts";
import { post } from "../front-ends-support.ts";
import { exportOf, FILES, filesWith, step } from "./support.ts";

const MARK = "zqannsown";

function query(file, text) {
  using database = new Database(file);
  database.run("PRAGMA busy_timeout = 5000");
  return database.query(text).values().flat();
}

test("erasure accounts for every table", async () => {
  const url = join(scratch(), "ab.db");
  await (await openStore({ url, home: scratch() })).close();
  const tables = query(
    url,
    "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'",
  );
  expect(Object.keys(FATES).sort()).toEqual(tables.sort());
});

describeWith("bwrap", "while a server runs", () => {
  test("a gateway's user is exported, and then erased down to the last byte", async () => {
    const AB_STORE = join(scratch(), "ab.db");
    const manifest = 'id = "test-agent"\nsandbox = "assistant"\n';
    const files = {
      ...FILES,
      "chainless-agent.toml": manifest,
      "USER.md": "## Team\n\nWe ship on Fridays.\n",
    };
    await using s = await served(obedient, { files, env: { AB_STORE, AB_WORKSPACES: scratch() } });
    // The command does not know the server's folder.
    const ab = (...words) => runAb(words, { env: { AB_STORE } });
    const token = (await ab("token", "create", "web", "--gateway")).stdout.trim();
    const as = (user) => ({ authorization: `Bearer ${token}`, "x-ab-user": user });
    const [ann, bob] = await Promise.all(
      ["ann", "bob"].map((user) => connect({ url: s.server.url }, { headers: as(user) })),
    );
    const sleep = markedSleep();
    const outside = join(scratch({ secret: "zqoutside" }), "secret");

    const deleted = await ann.create();
    await take(ann, step("keep", { text: MARK.repeat(2000) }), deleted);
    await ann.request("session-delete", { sessionId: deleted });
    await take(ann, step("remember", { content: MARK, scope: "session" }));
    const command = `echo ${MARK} | tee note /tmp/note; ln -s ${outside} link; ${sleep.command} >/dev/null 2>&1 & yes ${MARK} | head -99999`;
    await take(ann, step("bash", { command }));
    await take(bob, step("write", { path: "note", content: "zqbobsown" }));
    const body = new FormData();
    body.set("file", new File([MARK.repeat(99_999)], `${MARK}.txt`));
    const { id } = await (
      await fetch(`${s.server.url}/v1/files`, { method: "POST", body, headers: as("ann") })
    ).json();
    await until(sleep.isRunning);
    expect(filesWith(MARK, s.env.AB_WORKSPACES).length).toBe(3);
    await take(ann, step("bash", { command: "mkdir $'caf\\351' && echo old > $'caf\\351/\\377'" }));

    const exported = await exportOf("gateway:web:ann", { AB_STORE });
    const read = (path) => readFileSync(join(exported, path), "utf8");
    expect(JSON.parse(read("export.json"))).toMatchObject({ version: 1, user: "gateway:web:ann" });
    expect(read(`files/${id}/${MARK}.txt`)).toBe(MARK.repeat(99_999));
    expect(JSON.parse(read("values-0001.jsonl"))).toMatchObject({ name: "kept", value: MARK.repeat(2000) });
    expect(read("memories-0001.jsonl")).toContain(MARK);
    const [bundle] = readdirSync(join(exported, "workspaces"));
    expect(readdirSync(join(exported, "workspaces", bundle)).sort()).toEqual(["caf%e9", "note"]);
    expect(read(`workspaces/${bundle}/caf%e9/%ff`)).toBe("old\n");
    query(AB_STORE, "UPDATE ab_servers SET host = 'another-machine'");
    expect(await ab("user", "export", "gateway:web:bob")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`lacks the workspaces in ${s.env.AB_WORKSPACES} on another-machine`),
    });
    const places = [s.env.HOME, s.env.AB_WORKSPACES, dirname(AB_STORE)];

    expect((await ab("user", "delete", "ann")).stderr).toContain('no user has the name or address "ann"');
    expect((await ab("user", "delete", "gateway:web:ann")).stdout).toContain(
      "Sessions: 3. Running servers: 1.",
    );
    expect([filesWith(MARK, ...places), sleep.isRunning(), await ann.closed]).toEqual([[], false, 4001]);
    expect(await take(bob, step("read", { path: "note" }))).toContain("zqbobsown");
    expect(JSON.parse((await ab("user", "list", "--json")).stdout)).toMatchObject([
      { name: "gateway:web:ann", sessions: 0, erasedAt: expect.any(Number) },
      { name: "gateway:web:bob", sessions: 2 },
      { name: "operator" },
      { name: "web" },
    ]);

    const back = await connect({ url: s.server.url }, { headers: as("ann") });
    expect(await take(back, step("recall", { query: "Fridays" }))).toContain("We ship on Fridays");
  });

  test("revoking a token stops what its turns left in the background, and its links", async () => {
    await using s = await served(obedient, { files: FILES });
    const create = async () =>
      JSON.parse((await runAb(["token", "create", "ann", "--json"], { env: s.env })).stdout);
    const tokens = [await create(), await create()];
    const sleeps = [markedSleep(), markedSleep()];
    for (const [at, { token }] of tokens.entries()) {
      const command = `${sleeps[at].command} >/dev/null 2>&1 &`;
      await take(await connect({ ...s.server, token }), step("bash", { command }));
      await until(sleeps[at].isRunning);
    }
    const calls = [step("write", { path: "a", content: "a" }), step("send_file", { path: "a" })];
    const messages = [
      { role: "user", content: JSON.stringify({ calls: calls.flatMap((each) => each.calls) }) },
    ];
    const response = await post(`${s.server.url}/v1/chat/completions`, tokens[0].token, {
      model: "test-agent",
      messages,
    });
    const link = /\((\S+)\)$/.exec((await response.json()).choices[0].message.content)[1];
    expect((await fetch(link)).status).toBe(200);

    await runAb(["token", "revoke", tokens[0].id], { env: s.env });
    await until(() => !sleeps[0].isRunning());
    expect([sleeps[1].isRunning(), (await fetch(link)).status]).toEqual([true, 404]);
  });
});

test("a write waits for as long as another process rewrites the store", async () => {
  const url = join(scratch(), "ab.db");
  const store = await openStore({ url, home: scratch() });
  const [lock, rewriter] = [takeLock(`${url}-scrub`), new Database(url)];
  rewriter.run("BEGIN IMMEDIATE");
  const written = store.users.setAddress("ann", "ann@example.com");
  await nextTask();
  await nextTask();
  expect(await store.users.list()).toEqual([]);
  for (const holder of [rewriter, lock]) holder.close();
  await written;
  expect([(await store.users.list()).length, existsSync(`${url}-scrub`)]).toEqual([1, false]);
  await store.close();
});

test("a disk that catches up keeps what the user has made since", async () => {
  const folder = scratch();
  const folders = new PrivateFolders(folder, "bundle");
  for (const sessionId of ["before", "since"]) {
    folders.create(folders.root("ann", sessionId), folders.conversation("ann", sessionId));
    folders.register({ user: "ann", sessionId });
    if (sessionId === "since") break;
    for (const path of new Bun.Glob("**").scanSync({ cwd: folder, absolute: true })) utimesSync(path, 1, 1);
  }
  await discardUser(folder, "ann", 2000);
  expect(["before", "since"].map((id) => existsSync(folders.root("ann", id)))).toEqual([false, true]);
});

test("an address that two users have names neither", async () => {
  const url = join(scratch(), "ab.db");
  const store = await openStore({ url, home: scratch() });
  for (const user of ["jwt:a#1", "jwt:b#1"]) await store.users.setAddress(user, "ann@example.com");
  await store.close();
  const { code, stderr } = await runAb(["user", "delete", "Ann@example.com", "--store", url]);
  expect([code, stderr]).toEqual([2, expect.stringContaining("jwt:a#1, jwt:b#1")]);
});

test("retention deletes the served bundle's old sessions and records, and keeps the sums", async () => {
  const AB_STORE = join(scratch(), "ab.db");
  await using s = await served(obedient, { files: FILES, env: { AB_STORE } });
  const [old, foreign, recent] = [s.sessionId, await s.client.create(), await s.client.create()];
  await take(s.client, step("write", { path: "note", content: MARK }), old);
  await take(s.client, step("write", { path: "note", content: "zqrecent" }), recent);
  const age = (table, column, id, days) =>
    query(AB_STORE, `UPDATE ${table} SET ${column} = ${column} - ${days} * 86400000 WHERE ${id}`);
  for (const [id, days] of [
    [old, 32],
    [foreign, 32],
    [recent, 29],
  ]) {
    age("ab_sessions", "updated_at", `id = '${id}'`, days);
    age("ab_audit", "occurred_at", `session = '${id}'`, days);
    age("ab_calls", "ended_at", `session = '${id}'`, days);
  }
  query(AB_STORE, `UPDATE ab_sessions SET bundle = 'other' WHERE id = '${foreign}'`);

  const server = await s.start(["--retention", "30"]);
  await until(() => server.stderr().includes("unused for 30 days"));
  expect(await server.stop()).toBe(0);
  expect(query(AB_STORE, "SELECT id FROM ab_sessions").sort()).toEqual([foreign, recent].sort());
  const sessions =
    "SELECT session FROM ab_audit UNION SELECT session FROM ab_calls UNION SELECT session FROM ab_log";
  expect([query(AB_STORE, sessions), query(AB_STORE, "SELECT sum(calls) FROM ab_usage")]).toEqual([
    [recent],
    [4],
  ]);
  expect([MARK, "zqrecent"].map((text) => filesWith(text, s.env.HOME).length)).toEqual([0, 1]);
});

describeWith("initdb", "retention on PostgreSQL", () => {
  test("two replicas at once delete what is old, from every disk, and nothing else", async () => {
    await using stack = new AsyncDisposableStack();
    const postgres = stack.adopt(await startPostgres(), (server) => server.remove());
    const AB_STORE = await postgres.createDatabase();
    const ask = async (text) => (await postgres.query(text, AB_STORE)).flatMap(Object.values);
    const s = stack.use(await served(obedient, { files: FILES, env: { AB_STORE } }));
    const token = await tokenFor("ann", s.env);
    const ann = await connect({ ...s.server, token });
    const [old, revived, asking] = [await ann.create(), await ann.create(), await ann.create()];
    const upload = (id, body) =>
      fetch(`${s.server.url}/sessions/${id}/files/note`, {
        method: "PUT",
        body,
        headers: { authorization: `Bearer ${token}` },
      });
    await upload(old, MARK);
    await upload(revived, "zqrecent");
    await take(ann, step("remember", { content: "Ann likes tea", scope: "user" }), old);
    await take(ann, step("remember", { content: MARK, scope: "session" }), old);
    await take(ann, step("keep", { text: "zqkept" }), old);
    await take(ann, step("write", { path: "other", content: "zqother" }), revived);
    const content = JSON.stringify(step("read", { path: ".env" }));
    const turn = ann.send("session-message", { sessionId: asking, content });
    const question = await ann.next("question");
    await ask(`UPDATE ab_sessions SET updated_at = updated_at - 32 * 86400000::bigint WHERE owner = 'ann';
      UPDATE ab_audit SET occurred_at = occurred_at - 32 * 86400000::bigint;
      UPDATE ab_calls SET ended_at = ended_at - 32 * 86400000::bigint;
      INSERT INTO ab_sessions (id, bundle, owner, title, created_at, updated_at)
        SELECT 'ses_' || n, bundle, 'bob', '', 0, n FROM ab_sessions, generate_series(1, 40) AS n WHERE id = '${old}';
      INSERT INTO ab_audit (occurred_at, owner, bundle, kind) VALUES (0, 'ann', 'other', 'turn')`);
    await take(ann, step("read", { path: "other" }), revived);
    const calls = await ask("SELECT sum(calls) FROM ab_usage");

    const args = ["serve", "--bundle", s.bundle, "--model", MODELS.anthropic, "--retention", "30"];
    const start = () => startAb(args, { env: { ...s.env, HOME: scratch() } });
    const replicas = await Promise.all([start(), start()]);
    for (const replica of replicas) stack.defer(() => replica.stop("SIGKILL"));
    const counts = () => replicas.flatMap((replica) => /"sessions":(\d+)/.exec(replica.stderr())?.[1] ?? []);
    await until(() => counts().reduce((sum, count) => sum + Number(count), 0) === 41);
    await until(
      () => !new Bun.Glob("**/files/note").scanSync({ cwd: s.env.HOME, dot: true }).drop(1).next().value,
    );

    expect((await ask("SELECT id FROM ab_sessions")).sort()).toEqual([s.sessionId, revived, asking].sort());
    expect(await ask("SELECT session FROM ab_files UNION SELECT session FROM ab_calls")).toEqual([revived]);
    expect(await ask(`SELECT bundle FROM ab_audit WHERE session IS DISTINCT FROM '${revived}'`)).toEqual([
      "other",
    ]);
    expect(await ask("SELECT content FROM ab_memories")).toEqual(["Ann likes tea"]);
    expect(await ask("SELECT value FROM ab_values WHERE name = 'kept'")).toEqual(['"zqkept"']);
    expect(await ask("SELECT sum(calls) FROM ab_usage")).toEqual(calls);
    expect([MARK, "zqrecent"].map((text) => filesWith(text, s.env.HOME).length)).toEqual([0, 1]);
    await ann.answer(question, false);
    expect((await ann.end(turn)).type).toBe("assistant.final");
    expect(replicas.map((replica) => replica.stderr()).join()).not.toContain("was not deleted");
  });
});
