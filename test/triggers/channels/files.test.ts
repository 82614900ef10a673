// channels/<name>.toml in `validate`, `inspect` and at the start of a server.
import { expect, test } from "bun:test";
import { openBundle } from "../../../src/bundle/open.ts";
import { makeBundle, runAb, until } from "../../support/ab.ts";
import { channelFile, workplace } from "./support.ts";

const SOUND = 'platform = "slack"\nbotToken = "${BOT}"\nappToken = "${APP}"\n';

test.each([
  [SOUND, []],
  ['platform = "slak"', ["AB1012"]],
  ['platform = "slack"', ["AB1012", "AB1012"]],
  [`${SOUND}alow = ["guests"]`, ["AB1014"]],
  [`${SOUND}allow = ["everybody"]`, ["AB1012"]],
  [`${SOUND}apiUrl = "http://example.com/api"`, ["AB1012"]],
  [SOUND.replace("${BOT}", "${user:BOT}"), ["AB1012"]],
  [SOUND.replace("${BOT}", "${OPENAI_API_KEY}"), ["AB1055"]],
  [SOUND.replace("${BOT}", "${BOT:-xoxb-1}"), ["AB1054"]],
])("%j has the diagnostics %j", async (text, codes) => {
  const { resolved } = await openBundle(makeBundle({ "channels/team.toml": text }));
  expect(resolved.diagnostics.map(({ code }) => code)).toEqual(codes);
});

test("inspect shows what a channel reaches and reads, and no command shows a secret that is written in", async () => {
  const bundle = makeBundle({
    "channels/team.toml": `${SOUND}signingSecret = "hunter2hunter2"\nallow = ["guests"]`,
  });
  const { stdout } = await runAb(["inspect", bundle]);
  for (const text of ["https://slack.com/api/", "$BOT", "$APP", "guests"]) expect(stdout).toContain(text);
  const others = await Promise.all([runAb(["inspect", "--json", bundle]), runAb(["validate", bundle])]);
  expect(JSON.stringify([stdout, others])).not.toContain("hunter2");
});

test("a variable that is missing or guarded, or a bad token, is logged, and the server runs", async () => {
  const withToken = (name) => channelFile("webhook").replace("SLACK_BOT_TOKEN", name);
  const files = {
    "channels/missing.toml": withToken("NOT_SET"),
    "channels/guarded.toml": withToken("ANTHROPIC_API_KEY"),
    "channels/wrong.toml": withToken("WRONG"),
  };
  await using app = workplace("webhook", { files, env: { WRONG: "xoxb-wrong" } });
  const server = await app.start();
  for (const text of ["NOT_SET, which is not set", "--allow-env ANTHROPIC_API_KEY", "invalid_auth"]) {
    await until(() => server.stderr().includes(text));
  }
  expect((await fetch(`${server.url}/healthz`)).status).toBe(200);
});
