// Deleting and renaming sessions on the socket.
import { expect, test } from "bun:test";
import { runAb, tokenFor, until } from "../support/ab.ts";
import { startPostgres } from "../support/postgres.ts";
import { describeWith } from "../support/programs.ts";
import { connect, deployment, served } from "../support/socket.ts";
import { call, hanging, reply, WRITE } from "./front-ends-support.ts";

const files = { "policies/approval.json": { policy: "trusted" } };
const notes = ({ HOME }) => [...new Bun.Glob("**/note.txt").scanSync({ cwd: HOME, dot: true })];
const titles = async (client) =>
  (await client.request("session-list")).payload.sessions.map(({ title }) => title);

test("only its user renames or deletes a session, and followers hear of the delete", async () => {
  await using s = await served(reply, { files });
  const { client, sessionId } = s;
  await client.request("session-rename", { sessionId, title: "  My\nplans " });
  await client.say(sessionId, WRITE);
  for (const title of [" ", "x".repeat(201)]) {
    expect((await client.request("session-rename", { sessionId, title })).code).toBe("INVALID_MESSAGE");
  }
  const token = await tokenFor("bob", s.env);
  const bob = await connect({ ...s.server, token });
  for (const [type, fields] of [["session-rename", { title: "Mine" }], ["session-delete"]]) {
    expect((await bob.request(type, { sessionId, ...fields })).payload.code).toBe("SESSION_NOT_FOUND");
  }
  expect([await titles(client), notes(s.env).length]).toEqual([["My plans"], 1]);

  const { prompt, request } = hanging(s.model);
  client.send("session-message", { sessionId, content: prompt });
  await until(request);
  const deleter = await connect(s.server);
  expect((await deleter.request("session-delete", { sessionId })).payload).toEqual({ success: true });
  expect((await client.next("session.deleted")).sessionId).toBe(sessionId);
  await until(() => request().signal.aborted);
  expect([await titles(client), notes(s.env)]).toEqual([[], []]);
  expect((await deleter.request("session-delete", { sessionId })).payload.code).toBe("SESSION_NOT_FOUND");
});

describeWith("initdb", "on replicas", () => {
  test("a delete stops the turn where it runs, and reaches every follower, also from the command line", async () => {
    const postgres = await startPostgres();
    await using stack = new AsyncDisposableStack();
    stack.defer(() => postgres.remove());
    const setup = deployment(reply, { files, env: { AB_STORE: await postgres.createDatabase() } });
    const servers = [await setup.start(), await setup.start()];
    stack.defer(() => Promise.all([...servers.map((server) => server.stop("SIGKILL")), setup.model.stop()]));
    const [one, two] = await Promise.all(servers.map((server) => connect(server)));

    const sessionId = await one.create();
    await one.say(sessionId, WRITE);
    one.send("session-message", { sessionId, content: call("ask", { question: "Sure?" }) });
    await one.next("question");
    await two.request("session-resume", { sessionId });
    expect((await two.request("session-delete", { sessionId })).payload).toEqual({ success: true });
    for (const client of [one, two]) expect((await client.next("session.deleted")).sessionId).toBe(sessionId);
    expect([await titles(one), notes(setup.env)]).toEqual([[], []]);
    const headers = { authorization: `Bearer ${servers[0].token}` };
    expect(await (await fetch(`${servers[0].url}/metrics`, { headers })).text()).toContain(
      "\nab_turns_running 0",
    );

    const idle = await one.create();
    await one.say(idle, "Hi");
    await runAb(["sessions", "delete", idle], { env: setup.env });
    expect((await one.next("session.deleted")).sessionId).toBe(idle);
  });
});
