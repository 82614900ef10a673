// What holds for any user holds for a trigger and for a person in Slack.
import { expect, test } from "bun:test";
import { runAb, until } from "../support/ab.ts";
import { startOtlp } from "../support/otlp.ts";
import { connect } from "../support/socket.ts";
import { workplace } from "./channels/support.ts";
import { operatorOf, post, SECRET, webhook } from "./support.ts";

const USERS = ["slack:TTEAM:UALICE", "trigger:hook"];
/** A call costs a quarter of a dollar. */
const PRICED = ["--price", "input=0,output=250", "--max-user-cost", "0.5"];
const usage = { input: 10, output: 1000 };

test("policy, the daily limit, the audit log, traces, a token's reach and erasure apply", async () => {
  using otlp = startOtlp();
  await using app = workplace("webhook", {
    args: PRICED,
    env: { ...otlp.env, HOOK_SECRET: SECRET },
    files: {
      "webhooks/hook.md": webhook("token", "tools: [write]"),
      "policies/approval.json": { deny: ["write(a.txt)"] },
    },
  });
  const server = await app.start();
  const ab = async (...words) => (await runAb(words, { env: app.env })).stdout.trim();
  const operator = await operatorOf(server);
  const deliver = async () => operator.ended((await post(server, "/webhooks/hook", { say: "Private" })).run);
  const write = { calls: [{ tool: "write", args: { path: "a.txt", content: "Private" } }], usage };
  app.steps.push(write, { text: "Done", usage }, write, { text: "Done", usage });

  const thread = app.thread();
  await thread.say("UALICE", "Private");
  await thread.shows("Done");
  const run = await deliver();
  expect(run).toMatchObject({ status: "answered", costUsd: 0.5 });
  await thread.say("UALICE", "More");
  expect(await app.whisperTo("UALICE")).toContain("daily limit");
  expect(await deliver()).toMatchObject({ status: "failed", error: expect.stringContaining("daily limit") });
  expect(app.model.requests).toHaveLength(4);

  expect(JSON.parse(await ab("usage", "--json"))).toMatchObject(
    USERS.map((user) => ({ user, costUsd: 0.5 })),
  );
  for (const user of USERS) {
    const records = JSON.parse(await ab("audit", "--json", "--user", user));
    const denied = records.filter(({ decision }) => decision === "denied");
    expect(denied.map(({ name }) => name)).toEqual(["write", "DAILY_LIMIT"]);
  }
  const turns = () => otlp.spans.filter(({ name }) => name.startsWith("invoke_agent"));
  await until(() => turns().length === 2);
  expect(otlp.raw()).not.toContain("Private");

  const stranger = await connect({ url: server.url, token: await ab("token", "create", "eve") });
  expect((await stranger.request("run-list")).payload.code).toBe("FORBIDDEN");
  expect((await stranger.request("session-resume", { sessionId: run.sessionId })).payload.code).toBe(
    "SESSION_NOT_FOUND",
  );

  for (const user of USERS) {
    expect(await ab("user", "export", user)).toContain("Private");
    await ab("user", "delete", user);
    expect(await ab("user", "export", user)).not.toContain("Private");
  }
  expect(await operator.runs()).toEqual([]);
});
