import { describe, expect, test } from "bun:test";
import { mkdirSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { LIMITS } from "../../src/bundle/limits.ts";
import { readSkill } from "../../src/bundle/parts/skills.ts";
import { makeBundle, scratch } from "../support/ab.ts";
import { found, open, resolve, skill, TOOL } from "./support.ts";

const FULL = {
  "chainless-agent.toml": 'id = "full"\nname = "Café"\nmode = "lan"\nsandbox = "assistant"\n',
  "AGENTS.md": "# Reviewer\n\n你是 reviewer。\n",
  "USER.md": "## 偏好\n\n- TypeScript\n- 2 spaces\n",
  "mcp.json": '{\n  "servers": [{ "name": "fs", "command": "npx" }]\n}\n',
  "policies/approval.json": '{\n  "policy": "trusted",\n  "deny": ["bash(rm *)"]\n}\n',
  "policies/sandbox.json": '{\n  "ttlMs": 3600000\n}\n',
  "skills/a/SKILL.md": "---\nname: a\ndescription: >\n  Two\n  lines\n---\nBody\nof a\n",
  "tools/count.ts": TOOL,
  "hooks/tool/before.ts": "export default () => {};\n",
  "subagents/scout.md": "---\ndescription: Looks\nmodel: inherit\ntools: Read, count\n---\nLook\naround.\n",
};

test("an empty manifest gives the specification's defaults, and the strict policy", async () => {
  const resolved = await resolve({ "chainless-agent.toml": "" });
  expect(resolved).toMatchObject({ key: resolved.root, systemPrompt: "", mcpServers: [], diagnostics: [] });
  expect(resolved.manifest).toEqual({
    id: null,
    name: null,
    version: "0.1.0",
    defaultModel: null,
    mode: "local",
    sandbox: "thread",
  });
  expect(resolved.policies).toEqual({
    approval: { policy: "strict", allow: [], ask: [], deny: [] },
    sandbox: { scope: "thread", idleTimeout: 300_000, network: false },
  });
});

test("every part of a bundle is read", async () => {
  expect(await resolve(FULL)).toMatchObject({
    key: "full",
    mode: "lan",
    systemPrompt: "# Reviewer\n\n你是 reviewer。",
    memorySeed: [{ heading: "偏好", content: "- TypeScript\n- 2 spaces", scope: "user" }],
    mcpServers: [{ name: "fs", transport: "stdio", command: "npx", args: [], optional: false }],
    skills: [{ name: "a", description: "Two lines", file: "skills/a/SKILL.md", modelInvocable: true }],
    tools: [{ name: "count", file: "tools/count.ts" }],
    hooks: [{ event: "tool/before", file: "hooks/tool/before.ts" }],
    subagents: [
      { name: "scout", description: "Looks", instructions: "Look\naround.", tools: ["read", "count"] },
    ],
    policies: {
      approval: { policy: "trusted", deny: ["bash(rm *)"] },
      sandbox: { scope: "assistant", ttl: 3_600_000 },
    },
    diagnostics: [],
  });
});

test("a byte-order mark and CRLF line ends change nothing", async () => {
  const saved = Object.entries(FULL).map(([file, text]) => [file, `\ufeff${text.replaceAll("\n", "\r\n")}`]);
  const [clean, windows] = [await resolve(FULL), await resolve(Object.fromEntries(saved))];
  expect({ ...windows, root: clean.root, source: clean.source }).toEqual(clean);
  expect(readSkill(windows.root, windows.skills[0])).toBe("Body\nof a");
});

test("a JSON manifest is read, unless there is a TOML one", async () => {
  const json = { "chainless-agent.json": { id: "from-json" } };
  expect((await open(scratch(json))).key).toBe("from-json");
  const both = await resolve(json);
  expect(both.key).toBe("test-agent");
  expect(found(both)).toEqual(["AB1006 chainless-agent.json"]);
});

test("the scope in sandbox.json beats the manifest's", async () => {
  const { policies } = await resolve({ "policies/sandbox.json": { scope: "assistant", idleTtlMs: 5000 } });
  expect(policies.sandbox).toEqual({ scope: "assistant", idleTimeout: 5000, network: false });
});

test("hosted mode runs no code, and the operator's mode beats the manifest's", async () => {
  const servers = [
    { name: "local", command: "x" },
    { name: "disguised", transport: "sse", url: "https://example.com", command: "x" },
    { name: "remote", url: "https://example.com/mcp" },
  ];
  const hosted = await resolve({ ...FULL, "mcp.json": { servers } }, { mode: "hosted" });
  expect(hosted).toMatchObject({ mode: "hosted", mcpServers: [{ name: "remote" }], tools: [], hooks: [] });
  const codes = hosted.diagnostics.map(({ code }) => code);
  expect(codes.sort()).toEqual(["AB1052", "AB1057", "AB1057", "AB1060", "AB1060"]);
});

test.each([
  '{"policy": "autopilot", "denny": ["bash"]}',
  '{"policy": "autopilot", "deny": "bash"}',
  '{"policy": "autopilot", "deny": ["bash(rm *"]}',
  '{"policy": "autopilot", "deny": ["bsah"]}',
  '{"policy": "autopilot", "deny": ["bash(rm\u00a0*)"]}',
  '{"policy": "autopilot", "deny": ["bash"], "deny": []}',
  '{"policy": "autopilot", "deny": ["bash"]',
  '{"__proto__": {"policy": "autopilot"}}',
  '["autopilot"]',
  "",
])("a broken policy is an error and allows nothing: %s", async (text) => {
  const { policies, diagnostics } = await resolve({ "policies/approval.json": text });
  expect(diagnostics.map(({ severity }) => severity)).toEqual(["error"]);
  expect(policies.approval).toEqual({ policy: "strict", allow: [], ask: [], deny: ["*"] });
});

describe("skills", () => {
  test("are found at any depth, and a repeated name stays usable", async () => {
    const resolved = await resolve({
      "skills/a/SKILL.md": skill("a"),
      "skills/a/inner/SKILL.md": skill("inner", "version: 2\ndisable-model-invocation: true\n"),
      "skills/.system/deep/a/SKILL.md": skill("a"),
      "skills/a/node_modules/b/SKILL.md": skill("b"),
    });
    expect(resolved.skills.map(({ name, modelInvocable }) => [name, modelInvocable])).toEqual([
      ["a", true],
      ["inner", false],
      ["skills/.system/deep/a", true],
    ]);
    expect(found(resolved)).toEqual(["AB1043 skills/.system/deep/a/SKILL.md:2:7"]);
  });

  test.each([
    ["description: Sorts mail. Trigger: new mail", "Sorts mail. Trigger: new mail"],
    ["description: Sorts: mail\n  and more", "Sorts: mail and more"],
    ['description: "Sorts" mail', '"Sorts" mail'],
    ["description: [beta] Sorts mail", "[beta] Sorts mail"],
    ["description:\u00a0Sorts mail", "Sorts mail"],
    ["description: Fixes bug #12", "Fixes bug"],
  ])("load with a warning from %j", async (line, description) => {
    const resolved = await resolve({ "skills/a/SKILL.md": `---\nname: a\n${line}\n---\n` });
    expect(resolved.skills[0].description).toBe(description);
    expect(found(resolved)).toEqual(["AB1040 skills/a/SKILL.md:3:14"]);
  });

  test("without frontmatter take the folder's name and the first line", async () => {
    const { skills } = await resolve({ "skills/notes/SKILL.md": "\n# Take notes\n\nMore." });
    expect(skills).toMatchObject([{ name: "notes", description: "Take notes" }]);
  });

  test("have their folders filled in when read", async () => {
    const body = "Run ${CLAUDE_SKILL_DIR}/a.sh in ${CLAUDE_PLUGIN_ROOT} with $ARGUMENTS";
    const { root, skills } = await resolve({ "skills/$&/SKILL.md": skill("a", "", body) });
    expect(readSkill(root, skills[0])).toBe(`Run ${root}/skills/$&/a.sh in ${root} with $ARGUMENTS`);
  });

  test("have only their real links checked", async () => {
    const links =
      "[a](refs/a%20b.md#top) [b](https://x.test/b.md) [c](#c) `[d](d.md)` [e](${X}/e.md) [f](url)";
    const body = `${links}\n\`\`\`\n[g](g.md)\n\`\`\`\n[h](h.md "title")`;
    const resolved = await resolve({ "skills/a/SKILL.md": skill("a", "", body), "skills/a/refs/a b.md": "" });
    expect(found(resolved)).toEqual(["AB1044 skills/a/SKILL.md:9:5"]);
  });
});

describe("symlinks", () => {
  test.each([
    ["skills", "store"],
    ["skills/a", "../store/a"],
    ["skills/a/SKILL.md", "../../store/a/SKILL.md"],
  ])("%s is followed", async (link, target) => {
    const root = makeBundle({ "store/a/SKILL.md": skill("a") });
    mkdirSync(join(root, link, ".."), { recursive: true });
    symlinkSync(target, join(root, link));
    expect(await open(root)).toMatchObject({ skills: [{ file: "skills/a/SKILL.md" }], diagnostics: [] });
  });

  test("loops, aliases and broken links are reported, and each skill is read once", async () => {
    const root = makeBundle({ "skills/z/SKILL.md": skill("z") });
    const links = { "z/up": "..", alias: "z", self: "self", gone: "nowhere" };
    for (const [link, target] of Object.entries(links)) symlinkSync(target, join(root, "skills", link));
    const resolved = await open(root);
    expect(resolved.skills).toMatchObject([{ file: "skills/z/SKILL.md" }]);
    expect(found(resolved)).toEqual(["alias", "gone", "self", "z/up"].map((name) => `AB1008 skills/${name}`));
  });

  test("one that leaves the bundle loads, and is listed", async () => {
    const [root, target] = [makeBundle(), join(scratch({ "x.md": "outside" }), "x.md")];
    symlinkSync(target, join(root, "AGENTS.md"));
    const resolved = await open(root);
    expect(resolved).toMatchObject({
      systemPrompt: "outside",
      outwardLinks: [{ file: "AGENTS.md", target }],
    });
    expect(found(resolved)).toEqual(["AB1007 AGENTS.md"]);
  });

  test("a policy that leads nowhere is an error, not an absent policy", async () => {
    const root = makeBundle();
    symlinkSync("nowhere", join(root, "policies"));
    expect(found(await open(root))).toEqual(["AB1001 policies"]);
  });
});

test("a FIFO is refused without being opened", async () => {
  const root = makeBundle({ "skills/a/x": "", "tools/_x": "" });
  const files = ["AGENTS.md", "skills/a/SKILL.md", "tools/a.ts"];
  await Bun.$`mkfifo ${files}`.cwd(root);
  expect(found(await open(root))).toEqual(files.map((file) => `AB1002 ${file}`));
});

describe("limits", () => {
  test.each([
    ["AGENTS.md", "x", LIMITS.markdownBytes],
    ["mcp.json", "{}", LIMITS.configBytes],
  ])("%s loads at its limit and is refused past it", async (file, text, limit) => {
    const root = makeBundle({ [file]: text.padEnd(limit) });
    expect(found(await open(root))).toEqual([]);
    for (const size of [limit + 1, 2 ** 33]) {
      truncateSync(join(root, file), size);
      expect(found(await open(root))).toEqual([`AB1003 ${file}`]);
    }
  });

  test("nesting", async () => {
    const nested = (depth) => ({
      "mcp.json": `{"inputs":${"[".repeat(depth - 1)}${"]".repeat(depth - 1)}}`,
      [`skills/${"a/".repeat(depth - 1)}SKILL.md`]: skill("a"),
    });
    expect(await resolve(nested(64))).toMatchObject({ skills: [{ name: "a" }], diagnostics: [] });
    expect((await resolve(nested(65))).diagnostics).toMatchObject([{ code: "AB1003" }, { code: "AB1003" }]);
    expect(found(await resolve({ "mcp.json": "[".repeat(1e6) }))).toEqual(["AB1003 mcp.json:1:65"]);
  });

  test("one file's faults of one kind are cut off, and it says so", async () => {
    const { diagnostics } = await resolve({ "USER.md": "## empty\n".repeat(5000) });
    expect(diagnostics).toHaveLength(101);
    expect(diagnostics.at(-1).message).toContain("not listed");
  });
});
