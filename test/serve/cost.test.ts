import { expect, test } from "bun:test";
import { onBoth } from "../store/databases.ts";
import { failureOf, runAb, until } from "../support/ab.ts";
import { calling } from "../support/agent.ts";
import { FOREVER, MODELS } from "../support/mocks/mock-model.ts";
import { connect, deployment, served } from "../support/socket.ts";
import { PROTOCOLS } from "./protocols.ts";

/** A call costs a quarter of a dollar. */
const PRICED = ["--price", "input=0,output=250", "--max-user-cost", "1", "--allow", "glob"];
const usage = { input: 10, output: 1000 };

function reply({ messages }) {
  const loop = calling("glob", { pattern: `${messages.length}` });
  return { ...(messages[0].text === "loop" ? loop : { text: "Done" }), usage };
}

onBoth("a daily limit", ({ createUrl }) => {
  test("holds within a turn, for turns at once, over replicas and on every protocol", async () => {
    const env = { AB_STORE: await createUrl() };
    const s = deployment(reply, { args: PRICED, env });
    const ab = async (...words) => (await runAb(words, { env: s.env })).stdout.trim();
    const [ann, bob] = [await ab("token", "create", "ann"), await ab("token", "create", "bob")];
    const [one, two] = await Promise.all([s.start(), s.start()]);

    expect(await PROTOCOLS.socket(one.url, ann, "loop")).toContain('"code":"DAILY_LIMIT"');
    expect(s.model.requests).toHaveLength(4);
    for (const say of Object.values(PROTOCOLS)) {
      expect(await say(two.url, ann, "Hi")).toContain(
        "You have reached your daily limit of $1, having spent $1.",
      );
    }
    expect(await PROTOCOLS.openai(two.url, ann, "Hi")).toMatch(/^429 .*insufficient_quota/);
    expect(s.model.requests).toHaveLength(4);

    const replicas = env.AB_STORE.startsWith("postgres") ? [one, two] : [two, two];
    const burst = await Promise.all(
      Array.from({ length: 8 }, (_, at) => PROTOCOLS.openai(replicas[at % 2].url, bob, "Hi")),
    );
    expect(
      burst
        .map((text) => text.slice(0, 3))
        .sort()
        .join(),
    ).toBe("200,200,200,200,429,429,429,429");

    const { payload } = await (await connect({ url: one.url, token: bob })).request("usage");
    expect(payload).toEqual({ spentUsd: 1, limitUsd: 1, resetsAt: new Date().setUTCHours(24, 0, 0, 0) });
    const spent = { calls: 4, inputTokens: 40, outputTokens: 4000, costUsd: 1, unpricedCalls: 0 };
    expect(JSON.parse(await ab("usage", "--json"))).toMatchObject([
      { user: "ann", ...spent },
      { user: "bob", ...spent },
    ]);
    const refused = JSON.parse(await ab("audit", "--json", "--user", "ann")).filter(
      ({ name }) => name === "DAILY_LIMIT",
    );
    expect(refused.map(({ decision }) => decision)).toEqual(["stopped", ...Array(5).fill("denied")]);
    await Promise.all([one.stop("SIGKILL"), two.stop("SIGKILL"), s.model.stop()]);
  });
});

test("a reply that is stopped before its provider counts it is not free", async () => {
  const args = [...PRICED, "--model", MODELS.chat];
  await using s = await served({ text: "word ".repeat(400), hold: FOREVER }, { args });
  const { sessionId, client } = s;
  const id = client.send("session-message", { sessionId, content: "Hi" });
  await until(() => client.streamed().length >= 1990);
  client.send("session-interrupt", { sessionId });
  await client.end(id);
  expect((await client.request("usage")).payload.spentUsd).toBeCloseTo(0.125, 2);
});

test("a model with no price cannot be held to the limit, and is not shown as free", async () => {
  const s = deployment(reply);
  const error = await failureOf(s.start(["--model", MODELS.chat, "--max-user-cost", "1"]));
  expect(error.message).toContain(`the price of ${MODELS.chat} is not known`);

  const ab = async (...words) => (await runAb(words, { env: s.env })).stdout;
  for (const model of [MODELS.chat, MODELS.anthropic])
    await ab("agent", "--bundle", s.bundle, "--model", model, "-p", "Hi");
  await s.model.stop();
  const table = await ab("usage", "--by", "model");
  expect(table).toMatch(/mock .* no known price\n\(all\) .*\$0\.0150, and 1 call with no known price\n/);
  expect((await ab("usage", "--by", "model", "--csv")).split("\n")).toEqual([
    "model,calls,inputTokens,outputTokens,cacheReadTokens,cacheWriteTokens,costUsd,unpricedCalls",
    `"${MODELS.anthropic}",1,10,1000,0,0,0.01503,0`,
    `"${MODELS.chat}",1,10,1000,0,0,,1`,
    "",
  ]);
});
