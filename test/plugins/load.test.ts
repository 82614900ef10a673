import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { footprint } from "../../src/bundle/footprint.ts";
import { readClaudeSettings } from "../../src/bundle/plugin/settings.ts";
import { ownRules } from "../../src/bundle/plugin/tool-names.ts";
import { matchesSubject, parseRule } from "../../src/bundle/rules.ts";
import { fillTemplate } from "../../src/bundle/template.ts";
import { loadBundle } from "../../src/index.ts";
import { found, open, resolve, SEEDED, skill } from "../bundle/support.ts";
import { failureOf, scratch } from "../support/ab.ts";
import { hook, hooksFile, makePlugin } from "./support.ts";

const codes = (bundle) => found(bundle).map((line) => line.split(" ")[0]);

test("a plugin's parts are found where its manifest says, and its author's own files are left alone", async () => {
  const root = makePlugin(
    {
      "prompts/fix.md": "---\nargument-hint: [issue]\n---\nFix $0",
      "commands/unlisted.md": "No",
      "people/a.md":
        "---\nname: critic\ndescription: d\ncolor: red\ntools: Read, LS, mcp__plugin_demo_db__query\n---\nHi",
      "extra/brew/SKILL.md": skill("brew"),
      "skills/pour/SKILL.md": skill("pour"),
      "more.json": hooksFile({ Stop: [{ hooks: [hook("true")] }] }),
      "hooks/stop.js": "process.exit(0)",
      "tools/release.js": "console.log(1)",
      "AGENTS.md": "How to work on this repository",
    },
    {
      commands: ["./prompts/"],
      agents: "./people/a.md",
      skills: ["./extra", "./skills/pour/SKILL.md"],
      hooks: ["./more.json", { SessionStart: [{ hooks: [hook("date")] }] }],
      mcpServers: { db: { command: "${CLAUDE_PLUGIN_ROOT}/db" } },
    },
  );
  const bundle = await open(root);
  expect(bundle).toMatchObject({
    key: "demo",
    systemPrompt: "",
    diagnostics: [],
    tools: [],
    hooks: [],
    commands: [{ name: "fix", argumentHint: "[issue]" }],
    subagents: [{ name: "critic", tools: ["read", "glob", "mcp__db__query"] }],
    skills: [{ name: "pour" }, { name: "brew" }],
    commandHooks: [{ event: "Stop" }, { event: "SessionStart" }],
    mcpServers: [{ name: "db", optional: true }],
  });
  expect(footprint(bundle).map(({ text }) => text)).toContain("date (SessionStart hook)");
  expect(codes(await open(root, { mode: "hosted" }))).toContain("AB1060");
  expect((await failureOf(loadBundle(root))).message).toContain("manifest not found");
});

test.each([
  ["a prompt", { hooks: [{ type: "prompt", prompt: "Is it safe?" }] }],
  ["a missing script", { hooks: [hook('python3 "${CLAUDE_PLUGIN_ROOT}/gone.py"')] }],
  ["a script that is not executable", { hooks: [hook("${CLAUDE_PLUGIN_ROOT}/plain.sh")] }],
  ["a broken matcher", { matcher: "Bash(", hooks: [hook("true")] }],
  ["a handler with no group", hook("true")],
])("%s is an error in a guard, and a warning elsewhere", async (_, group) => {
  const at = (event) =>
    open(makePlugin({ "plain.sh": "true", "hooks/hooks.json": hooksFile({ [event]: [group] }) }));
  expect([codes(await at("PreToolUse")), codes(await at("Stop"))]).toEqual([["AB1067"], ["AB1066"]]);
});

test("whatever else cannot carry over is named", async () => {
  const files = {
    ".lsp.json": {},
    "agents/a.md": "---\ndescription: d\ntools: WebSearch\nhooks:\n  Stop: []\n---\n",
    "commands/a.md": "---\nmodel: haiku\n---\nGo",
    "hooks/hooks.json": hooksFile({ Notification: [], PreTooluse: [] }),
  };
  expect(codes(await open(makePlugin(files)))).toEqual([...Array(5).fill("AB1066"), "AB1067"]);
});

test("deny rules in .claude/settings.json are named until the policy has them", async () => {
  const settings = { ".claude/settings.json": { permissions: { deny: ["Bash(curl:*)"] } } };
  expect(found(await resolve(settings))).toEqual(["AB1066 .claude/settings.json"]);
  expect(found(await resolve({ ...settings, "policies/approval.json": { deny: ["bash(curl:*)"] } }))).toEqual(
    [],
  );
});

test.each([
  ["Read(./secrets/**)", "secrets/a/b", "src/secrets"],
  ["Read(./secrets)", "secrets/a", "src/secrets/a"],
  ["Read(secrets/)", "src/secrets/a", "secrets.md"],
  ["Read(//etc/ssl/)", "/etc/ssl/key", "/etc/ssl2"],
  ["Read(**/*.pem)", "key.pem", "key.pem.md"],
  ["Edit(.env)", "app/.env", "a.env"],
  ["Read(//etc/**)", "/etc/hosts", "etc/hosts"],
  ["WebFetch(domain:example.com)", "https://example.com/a", "https://example.com.example.org/"],
])("%s covers %s and not %s", (written, covered, other) => {
  const covers = (subject) => ownRules(written).some((rule) => matchesSubject(parseRule(rule), subject));
  expect([covers(covered), covers(other)]).toEqual([true, false]);
});

test("a path with a wildcard that ab lacks has no counterpart, but as a restriction is widened", () => {
  const permissions = { allow: ["Read(./a?)"], deny: ["Read(./id_?sa*)"] };
  expect(readClaudeSettings(scratch({ ".claude/settings.json": { permissions } }))).toEqual({
    rules: { allow: [], ask: [], deny: ["read(id_*sa*)"] },
    lost: ["Read(./a?)"],
  });
  for (const rule of ["Read(id_?sa)", "Edit(*.[ch])", "Read(!a)"]) expect(ownRules(rule)).toBeUndefined();
});

test("a model that no provider serves is found before the bundle runs", async () => {
  const bundle = await resolve({
    "chainless-agent.toml": 'defaultModel = "sonnet"\nfallbackModels = ["gpt-5.5", "opnai/gpt-5.5"]',
    "subagents/a.md": "---\ndescription: d\nmodel: best\n---\n",
  });
  expect(codes(bundle)).toEqual(["AB1016", "AB1012", "AB1016"]);
  expect(bundle.diagnostics[1].hint).toBe('did you mean "openai"?');
  expect(bundle.subagents[0].model).toBeUndefined();
});

test.each([
  { mcpServers: { a: { type: "local", command: "npx", args: ["-y", "kit"], env: { K: "${K}" } } } },
  { mcp: { a: { type: "local", command: ["npx", "-y", "kit"], environment: { K: "{env:K}" } } } },
  { mcp: { servers: { a: { command: "npx -y kit", env: { K: "${K}" }, cwd: null } } } },
  { context_servers: { a: { command: { path: "npx", args: ["-y", "kit"], env: { K: "${K}" } } } } },
  { mcpServers: { a: { command: "cmd", args: ["/c", "npx", "-y", "kit"], env: { K: "${K}" } } } },
  { mcpServers: [{ name: "a", transport: { type: "stdio", command: "npx -y kit", env: { K: "${K}" } } }] },
])("another program's spelling of a server loads: %j", async (config) => {
  expect(await resolve({ "mcp.json": config })).toMatchObject({
    diagnostics: [],
    mcpServers: [{ name: "a", transport: "stdio", command: "npx", args: ["-y", "kit"], env: { K: "${K}" } }],
  });
});

test("what a user types stays text: it adds no command and no placeholder", async () => {
  const token = fc.constantFrom("!`id`", "```!\nid\n```", "$0", "$ARGUMENTS", "${HERE}", "$&", " ", "x", '"');
  const inputs = fc.array(token, { minLength: 1 }).map((tokens) => tokens.join(""));
  const property = fc.asyncProperty(inputs, async (input) => {
    const pieces = await fillTemplate("a $ARGUMENTS !`date`", { input, variables: { HERE: "/" } });
    expect(pieces).toEqual([{ text: `a ${input} ` }, { command: "date" }, { text: "" }]);
  });
  await fc.assert(property, SEEDED);
});

test("a hook's timeout may be text, or too long for a timer", async () => {
  const hooks = ["5", 3_600_000].map((timeout) => hook("true", { timeout }));
  const bundle = await open(makePlugin({ "hooks/hooks.json": hooksFile({ Stop: [{ hooks }] }) }));
  expect(bundle.commandHooks.map(({ timeoutMs }) => timeoutMs)).toEqual([5000, 86_400_000]);
});

test("a marketplace is told from a plugin", async () => {
  const { diagnostics } = await open(scratch({ ".claude-plugin/marketplace.json": { plugins: [] } }));
  expect(diagnostics[0].hint).toContain("marketplace of plugins");
});
