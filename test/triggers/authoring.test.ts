// Triggers in validate, inspect, `ab trigger`, evals and the Workbench.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { loadBundle } from "../../src/bundle/load.ts";
import { makeBundle, runAb, scratch, spawnAb, until } from "../support/ab.ts";
import { startDev } from "../support/dev.ts";
import { FOREVER, MODELS, startMockModel } from "../support/mocks/mock-model.ts";
import { describeWith } from "../support/programs.ts";
import { NOTE_TOOL, payloadOf, printed, schedule, startInbox, webhook } from "./support.ts";

test.each([
  ["schedules/a.md", schedule("0 2 * *"), 2, "5 fields"],
  ["schedules/a.md", schedule("61 2 * * *"), 2, "minute"],
  ["schedules/a.md", schedule("0 0 30 2 *"), 2, "never comes"],
  ["schedules/a.md", schedule("2040-01-01T00:00:00"), 2, "5 fields"],
  ["schedules/a.md", schedule("0 2 * * *").replace("UTC", "Europe/Berln"), 3, "Europe/Berlin"],
  ["schedules/a.md", schedule("0 2 * * *", "tool: [read]"), 4, 'did you mean "tools"'],
  ["schedules/a.md", schedule("0 2 * * *", "deliver: team:C1"), 4, "channels/team.toml"],
  ["schedules/a.md", schedule("0 2 * * *", "deliver: ftp://example.com"), 4, "must be a URL"],
  [
    "schedules/a.md",
    schedule("0 2 * * *", "deliver: https://example.com/${OPENAI_API_KEY}"),
    4,
    "may not read",
  ],
  ["schedules/a.md", schedule("0 2 * * *", "", ""), undefined, "no prompt"],
  ["schedules/a b.md", schedule("0 2 * * *"), undefined, "a trigger's name"],
  ["webhooks/a.md", webhook("gitub"), 2, 'did you mean "github"'],
  ["webhooks/a.md", webhook("token", "events: []"), 4, "list of names"],
  ["webhooks/a.md", webhook("github", 'events: ["*"]'), 4, "no event is named"],
  ["webhooks/a.md", webhook("github", "events: Issues"), 4, "no event is named"],
  ["webhooks/a.md", webhook("standard", "events: invoice.*"), 4, "no event is named"],
  ["webhooks/a.md", webhook("token", "conversation: $.issue.id"), 4, "path of a field"],
  ["webhooks/a.md", webhook("token", "conversation: commits[0].id"), 4, "commits.0.id"],
  ["webhooks/a.md", "---\nverify: token\n---\nGo", undefined, "must name a variable"],
  ["webhooks/a.md", "---\nverify: token\nsecret: ${A:-known}\n---\nGo", undefined, "must name a variable"],
  ["webhooks/taken.md", webhook("token"), undefined, "has this name too"],
])("%s %j is an error", async (file, text, line, words) => {
  const { diagnostics } = await loadBundle(
    makeBundle({ [file]: text, "schedules/taken.md": schedule("@daily") }),
  );
  expect(
    diagnostics.map((each) => [each.severity, each.file, each.line, `${each.message} ${each.hint}`]),
  ).toEqual([["error", file, line, expect.stringContaining(words)]]);
});

test("approvers without a channel get a warning", async () => {
  const { diagnostics } = await loadBundle(
    makeBundle({ "schedules/a.md": schedule("@daily", "approvers: U1") }),
  );
  expect(diagnostics).toMatchObject([{ severity: "warning", line: 4 }]);
});

test("validate shows the next times, inspect what runs, and neither a secret address", async () => {
  const cwd = makeBundle({
    "schedules/night.md": schedule(
      "30 2 * * *",
      "deliver: https://hooks.slack.com/services/T0/B0/madeup",
    ).replace("UTC", "Asia/Tokyo"),
    "webhooks/hook.md": webhook("github", "tools: read"),
  });
  const outputs = await Promise.all(
    [["validate"], ["inspect"], ["inspect", "--json"]].map((args) => runAb(args, { cwd })),
  );
  expect(outputs[0].stdout).toMatch(/AB1054.*night runs next at (\S+T02:30:00\+09:00,? ?){3}/s);
  expect(outputs[1].stdout).toContain('schedules/night.md at "30 2 * * *" (Asia/Tokyo), with all tools');
  expect(outputs[1].stdout).toContain("webhooks/hook.md on POST /webhooks/hook (github), with read");
  expect(outputs[1].stdout).toContain("$HOOK_SECRET");
  expect(JSON.stringify(outputs)).not.toContain("madeup");
});

function reply(request) {
  if (request.last.role === "tool") return "Refused";
  if (request.last.text.startsWith("Wait")) return { text: "So", hold: FOREVER };
  const { say, call } = payloadOf(request);
  return call ? { calls: [call] } : say;
}

const FILES = {
  "webhooks/hook.md": webhook("github", "tools: note\ndeliver: ${INBOX}"),
  "schedules/slow.md": schedule("@yearly", "", "Wait."),
  "tools/note.ts": NOTE_TOOL,
};

describeWith("bwrap", "ab trigger", () => {
  test("exits with 3 if a protected file was undone unasked", async () => {
    const [model, project] = [startMockModel(reply), scratch()];
    const bundle = makeBundle({ "webhooks/hook.md": webhook("github", "tools: bash") });
    const call = { tool: "bash", args: { command: "mkdir -p a/.claude; echo {} > a/.claude/settings.json" } };
    const payload = join(scratch({ "p.json": { call } }), "p.json");
    const args = ["trigger", "hook", "--payload", payload, "--project", project, "--allow", "bash"];
    const run = await runAb(args, { env: { ...model.env, AB_MODEL: MODELS.anthropic }, cwd: bundle });
    expect(run).toMatchObject({ code: 3, stderr: expect.not.stringContaining("bash was denied") });
    model.stop();
  });
});

test("ab trigger runs one now, delivers it, and never overlaps another", async () => {
  const [model, inbox, bundle] = [startMockModel(reply), startInbox(), makeBundle(FILES)];
  const env = { ...model.env, HOME: scratch(), INBOX: inbox.url, AB_MODEL: MODELS.anthropic };
  const trigger = (...args) => runAb(["trigger", ...args], { env, cwd: bundle });
  const payload = (value) => ["--payload", join(scratch({ "p.json": value }), "p.json")];

  expect(await trigger("hook", ...payload({ say: "Hello" }))).toMatchObject({ code: 0, stdout: "Hello\n" });
  expect(
    await trigger("hook", "--no-deliver", ...payload({ call: { tool: "note", args: {} } })),
  ).toMatchObject({ code: 3 });
  expect(inbox.posts.map(({ answer }) => answer)).toEqual(["Hello"]);
  expect((await trigger("hok")).stderr).toContain('did you mean "hook"');
  expect((await trigger("hook", "--payload", "none.json")).stderr).toContain(
    "cannot read the payload none.json",
  );

  const killed = spawnAb(["trigger", "slow"], { env, cwd: bundle });
  const waits = () => model.requests.filter(({ last }) => last.text.startsWith("Wait")).length;
  await until(() => waits() === 1);
  killed.kill("SIGKILL");
  await killed.exited;
  const slow = spawnAb(["trigger", "slow"], { env, cwd: bundle });
  await until(() => waits() === 2);
  expect(await trigger("slow")).toMatchObject({ code: 1, stderr: expect.stringContaining("has not ended") });
  slow.kill("SIGINT");
  expect(await slow.exited).toBe(130);
  expect((await printed({ env, bundle }, "runs")).map(({ status }) => status)).toEqual([
    "interrupted",
    "interrupted",
    "answered",
    "answered",
  ]);
  await Promise.all([model.stop(), inbox.stop()]);
});

test("a case must name a trigger that exists, and only a webhook takes a payload", async () => {
  const cwd = makeBundle({
    ...FILES,
    "evals/a.toml": 'trigger = "hok"\n[expect]\ncontains = "x"',
    "evals/b.toml": 'trigger = "slow"\npayload = "x"\n[expect]\ncontains = "x"',
  });
  expect(
    JSON.parse((await runAb(["validate", "--format", "json"], { cwd })).stdout).diagnostics,
  ).toMatchObject([
    { file: "evals/a.toml", line: 1, hint: 'did you mean "hook"?' },
    { file: "evals/b.toml", line: 2 },
  ]);
});

test("a trigger is a route, with its own tools", async () => {
  const model = startMockModel(reply);
  await using dev = await startDev(undefined, {
    bundle: makeBundle(FILES),
    env: { ...model.env, AB_MODEL: MODELS.anthropic },
  });
  const { outcome, result } = await dev.invoke("trigger:hook", { payload: { say: "Hello" } });
  expect([outcome.kind, result.content]).toEqual(["success", "Hello"]);
  expect(model.requests[0].tools.map(({ name }) => name)).toEqual(["note"]);
  await model.stop();
});
