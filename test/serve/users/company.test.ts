// What a company needs of one deployment, from two sign-ins to an erasure.
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { obedient, take } from "../../credentials/support.ts";
import { runAb, scratch, startAb, until } from "../../support/ab.ts";
import { FOREVER, MODELS } from "../../support/mocks/mock-model.ts";
import { startProvider } from "../../support/oidc.ts";
import { startOtlp } from "../../support/otlp.ts";
import { startPostgres } from "../../support/postgres.ts";
import { isRunning } from "../../support/processes.ts";
import { describeWith } from "../../support/programs.ts";
import { connect, deployment } from "../../support/socket.ts";
import { callAt, connectTo, logInAs, startTracker } from "../../support/tracker.ts";
import { exportOf, FILES, filesWith, step } from "./support.ts";

/** All that Ann gives or is given has this in it. */
const MARK = "zqannsown";
const CSV = `order,customer\n17,${MARK}\n`;
const DOCUMENTS = Object.fromEntries(
  Array.from({ length: 2000 }, (_, n) => [
    `knowledge/${n % 20}/policy-${n}.md`,
    `# Policy ${n}\n\n${n === 1234 ? "A damaged kettle is refunded in nine days." : `Parcel ${n} is refunded.`}\n`,
  ]),
);

const replyTo = (request) =>
  request.last.text.includes("hang") ? { text: `About ${MARK}`, hold: FOREVER } : obedient(request);

async function tablesWith(text, postgres, url) {
  const tables = await postgres.query("SELECT tablename FROM pg_tables WHERE schemaname = 'public'", url);
  // A row's text has its bytes in hex.
  const pattern = `${text}|${Buffer.from(text).toString("hex")}`;
  const queries = tables.map(
    ({ tablename }) => `SELECT '${tablename}' AS name FROM ${tablename} AS t WHERE t::text ~ '${pattern}'`,
  );
  return (await postgres.query(queries.join(" UNION "), url)).map(({ name }) => name).sort();
}

describeWith("initdb", "a company's agent on two replicas with their own disks", () => {
  test("keeps two colleagues apart, accounts for their work, and erases one of them", async () => {
    await using stack = new AsyncDisposableStack();
    const postgres = stack.adopt(await startPostgres(), (server) => server.remove());
    const provider = stack.use(await startProvider("http://127.0.0.1/"));
    const tracker = stack.use(startTracker(provider));
    const otlp = stack.use(startOtlp());
    const mcpServers = { tracker: { url: tracker.url } };
    const { model, bundle, env } = deployment(replyTo, {
      files: { ...FILES, ...DOCUMENTS, "mcp.json": { mcpServers } },
      env: {
        ...provider.env,
        AB_STORE: await postgres.createDatabase(),
        AB_SECRET_KEY: "made-up-".repeat(4),
      },
    });
    stack.defer(() => model.stop());
    const args = ["serve", "--bundle", bundle, "--model", MODELS.anthropic, ...provider.args];
    async function start(HOME) {
      const options = { env: { ...env, ...otlp.env, HOME } };
      const server = await startAb([...args, "--oidc-allow", "@example.com"], options);
      return stack.adopt(server, () => server.stop("SIGKILL"));
    }
    const ab = async (...words) => JSON.parse((await runAb([...words, "--json"], { env })).stdout);
    const homes = [scratch(), scratch()];
    const [one, two] = await Promise.all(homes.map(start));

    const { headers } = await provider.signIn("ann", one, two);
    const { headers: bobs } = await provider.signIn("bob", two, one);
    const [ann, annAtTwo, bob] = await Promise.all([
      connect({ url: one.url }, { headers }),
      connect({ url: two.url }, { headers }),
      connect({ url: one.url }, { headers: bobs }),
    ]);
    const [annsName, bobsName] = ["ann", "bob"].map(provider.userOf);

    // She uploads to one replica, and the agent works on the other.
    const sessionId = await ann.create();
    const files = `sessions/${sessionId}/files`;
    const put = await fetch(`${two.url}/${files}/orders.csv`, { method: "PUT", body: CSV, headers });
    expect(put.status).toBe(201);
    const content = JSON.stringify(step("search_knowledge", { query: "damaged kettle refunded" }));
    ann.send("session-message", { sessionId, content, attachments: ["orders.csv"], id: MARK });
    expect((await ann.end(MARK)).payload.content).toMatch(
      /^\[1\] knowledge\/14\/policy-1234.md.*\n.*nine days/s,
    );
    expect(JSON.stringify(model.requests[0].body)).toContain(`17,${MARK}`);
    await Promise.all([take(ann, connectTo("tracker"), sessionId), logInAs(ann, provider, "ann")]);
    expect(await take(annAtTwo, callAt("tracker", "whoami"), sessionId)).toBe("You are ann.");
    await take(ann, step("remember", { content: `Her customer is ${MARK}` }), sessionId);
    const worker = Number((await take(ann, step("keep", { text: MARK }), sessionId)).slice(4));
    const report = `Refund ${MARK}.\n`.repeat(500);
    await take(ann, step("write", { path: "refund.txt", content: report }), sessionId);
    await take(ann, step("send_file", { path: "refund.txt" }), sessionId);
    const { url } = (await ann.next("file.sent")).payload.file;
    expect(await (await fetch(new URL(url, two.url), { headers })).text()).toBe(report);

    const bobsSession = await bob.create();
    for (const server of [one, two]) {
      for (const path of [files, `${files}/orders.csv`, url]) {
        expect((await fetch(new URL(path, server.url), { headers: bobs })).status).toBe(404);
      }
    }
    expect((await bob.request("session-resume", { sessionId })).payload.code).toBe("SESSION_NOT_FOUND");
    expect(await take(bob, callAt("tracker", "whoami"), bobsSession)).toContain("login first");
    await take(bob, step("recall", { query: "customer" }), bobsSession);
    await take(bob, step("read", { path: "orders.csv" }), bobsSession);
    await take(bob, step("write", { path: "own.txt", content: "zqbobsown" }), bobsSession);
    expect(JSON.stringify([bob.frames, model.requests.slice(14).map(({ body }) => body)])).not.toContain(
      MARK,
    );
    expect(tracker.calls).toEqual(["ann: whoami"]);

    const tools = ["search_knowledge", "mcp__tracker__login", "mcp__tracker__whoami"];
    tools.push("remember", "keep", "write", "send_file");
    const auditOf = (user) => ab("audit", "--user", user);
    const before = await auditOf(annsName);
    const named = (wanted) => before.filter(({ kind }) => kind === wanted).map(({ name }) => name);
    expect([named("tool"), named("login"), named("turn").length]).toEqual([
      tools,
      [provider.issuer, "tracker"],
      7,
    ]);
    const usage = await ab("usage", "--by", "user");
    expect([usage.map(({ calls }) => calls), model.requests.length]).toEqual([[14, 8], 22]);
    const turnsOf = (user) => otlp.spans.filter(({ attributes }) => attributes["user.id"] === user);
    await until(() => turnsOf(annsName).length === 7 && turnsOf(bobsName).length === 4);
    const traces = turnsOf(annsName).map(({ traceId }) => traceId);
    const spans = (start) =>
      otlp.spans.filter(({ name, traceId }) => name.startsWith(start) && traces.includes(traceId));
    expect(
      spans("execute_tool ")
        .map(({ name }) => name.slice(13))
        .sort(),
    ).toEqual(tools.toSorted());
    const total = (key) => spans("chat ").reduce((sum, { attributes }) => sum + attributes[key], 0);
    expect([spans("chat ").length, total("gen_ai.usage.input_tokens")]).toEqual([14, usage[0].inputTokens]);
    expect(total("ab.cost_usd")).toBeCloseTo(usage[0].costUsd, 9);

    const exported = await exportOf("ann@example.com", { ...env, HOME: homes[0] });
    expect(readFileSync(join(exported, `sessions/${sessionId}/workspace/orders.csv`), "utf8")).toBe(CSV);
    expect(filesWith(report, join(exported, "files")).length).toBe(1);
    expect([...tracker.tokens, "v1.", "zqbobsown"].flatMap((text) => filesWith(text, exported))).toEqual([]);

    // One replica is in the middle of her turn, and the other is down.
    const holders = ["audit", "contents", "files", "log", "memories", "values"].map((name) => `ab_${name}`);
    expect(await tablesWith(MARK, postgres, env.AB_STORE)).toEqual(holders);
    expect(homes.map((home) => filesWith(MARK, home).length)).toEqual([2, 1]);
    ann.send("session-message", { sessionId, content: "Now hang" });
    await until(() => model.requests.length === 23);
    await two.stop("SIGKILL");
    expect(await ab("user", "delete", "ann@example.com")).toEqual({
      erased: annsName,
      sessions: 1,
      servers: 1,
    });
    expect([await ann.closed, model.requests[22].signal.aborted, isRunning(worker)]).toEqual([
      4001,
      true,
      false,
    ]);
    expect(filesWith(MARK, homes[0])).toEqual([]);
    const back = await start(homes[1]);
    await until(() => Promise.try(() => filesWith(MARK, homes[1]).length === 0).catch(() => false));

    for (const text of [MARK, "ann@example.com"]) {
      expect(await tablesWith(text, postgres, env.AB_STORE)).toEqual([]);
      expect([otlp.raw(), one.stderr(), two.stderr()].filter((log) => log.includes(text))).toEqual([]);
    }
    const names = ["audit", "calls", "deletions", "usage"].map((name) => `ab_${name}`);
    expect(await tablesWith(annsName, postgres, env.AB_STORE)).toEqual(names);
    expect([...(await postgres.query("SELECT * FROM ab_terms", env.AB_STORE))]).toEqual([]);
    const after = await auditOf(annsName);
    expect(after.slice(0, before.length)).toEqual(before.map(({ details, call, ...kept }) => kept));
    expect(after.filter(({ details, call }) => details ?? call)).toEqual([]);
    expect(after.at(-1)).toMatchObject({ kind: "user", decision: "erased", decidedBy: "operator" });
    expect((await fetch(new URL(url, back.url), { headers })).status).toBe(401);
    expect(await take(bob, step("read", { path: "own.txt" }), bobsSession)).toContain("zqbobsown");
  });
});
