// A reply that was no answer must not pass for one when the session is read later.
import { expect, test } from "bun:test";
import { setUpChat } from "../cli/terminal.ts";
import { runAb, scratch, until } from "../support/ab.ts";
import { FOREVER } from "../support/mocks/mock-model.ts";
import { served } from "../support/socket.ts";

const CUT = { text: "Half an", stop: "length" };
const answers = (messages) => messages.filter(({ role }) => role === "assistant");

test("history pages and `ab sessions show` mark each reply that was no answer", async () => {
  const steps = { cut: CUT, whole: "Whole", stopped: { text: "So far", hold: FOREVER }, bad: "Bad" };
  const hook = 'let n = 0; export default () => (n++ ? { outcome: "deny", reason: "bad" } : undefined);';
  await using s = await served(({ last }) => steps[last.text.split("\n").at(-1)] ?? { text: "" }, {
    files: { "hooks/stop.ts": hook },
  });
  const { client, sessionId, env } = s;
  for (const prompt of ["cut", "whole", "empty"]) await client.say(sessionId, prompt);
  client.send("session-message", { sessionId, content: "stopped" });
  await until(() => client.streamed().endsWith("So far"));
  await client.request("session-interrupt", { sessionId });
  await client.say(sessionId, "bad");

  const { history } = (await client.request("session-resume", { sessionId })).payload;
  const role = "assistant";
  expect(answers(history)).toEqual([
    { role, content: "Half an", stop: "length", reason: "max_tokens" },
    { role, content: "Whole" },
    { role, content: "", stop: "empty" },
    { role, content: "So far", unfinished: true },
    ...Array(8).fill({ role, content: "Bad" }),
    { role, content: "Bad", stop: "hook", reason: "bad" },
  ]);

  const paged = [];
  let page = {};
  do {
    page = (await client.request("session-history", { sessionId, before: page.before, limit: 1 })).payload;
    paged.unshift(...page.history);
  } while (page.before);
  expect(paged).toEqual(history);

  const { stdout } = await runAb(["sessions", "show", sessionId], { env });
  expect(stdout).toContain("  Half an\nThe reply was cut off at the model's output limit (max_tokens).\n");
  expect(stdout).toContain("  Whole\n\nuser");
  expect(stdout).toContain("  So far\nThis reply did not become the answer.\n");
  const { messages } = JSON.parse((await runAb(["sessions", "show", sessionId, "--json"], { env })).stdout);
  expect(messages.flatMap(({ stop }) => stop ?? [])).toEqual(["length", "empty", "hook"]);
});

test("a reply that did not fit the schema is marked, whether or not a later one did", async () => {
  const schema = `${scratch({ "schema.json": { type: "object" } })}/schema.json`;
  await using s = await served(["1", "{}", "2"], { args: ["--output-schema", schema] });
  const { client, sessionId } = s;
  for (const prompt of ["One", "Two"]) await client.say(sessionId, prompt);
  const { history } = (await client.request("session-history", { sessionId })).payload;
  expect(answers(history).map(({ unfinished }) => unfinished)).toEqual([true, undefined, true, true, true]);
});

test("a resumed chat says that an answer was cut off", async () => {
  const place = setUpChat(CUT);
  for (const args of [[], ["--continue"]]) {
    const chat = place.open(args);
    if (args.length === 0) await chat.send("Go");
    await chat.sees("The reply was cut off");
    expect(chat.text()).toContain("Half an");
    chat.child.kill();
    await chat.child.exited;
  }
  place.model.stop();
});
