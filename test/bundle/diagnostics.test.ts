import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { CODES } from "../../src/bundle/diagnostics/codes.ts";
import { renderDiagnostic } from "../../src/bundle/diagnostics/frame.ts";
import { readConfig } from "../../src/bundle/read/config.ts";
import { Reader } from "../../src/bundle/read/reader.ts";
import { ROOT, scratch } from "../support/ab.ts";
import { found, open, resolve, skill, TOOL } from "./support.ts";

const TOML = "chainless-agent.toml";
const APPROVAL = "policies/approval.json";
const SANDBOX = "policies/sandbox.json";
const SKILL = "skills/a/SKILL.md";
const server = (fields) => `{"s": ${JSON.stringify(fields)}}`;

/** A file, its text, its one diagnostic with line and column, and something that the message or hint says. */
const CASES = [
  [TOML, '\nmode = "hostd"', "AB1012 2:8", 'did you mean "hosted"?'],
  [TOML, "version = 1.0", "AB1012 1:11", "must be a string"],
  [TOML, 'id = ""', "AB1012 1:6", "not empty"],
  [TOML, 'version = "one"', "AB1016 1:11", "semantic version"],
  [TOML, '  defaultModle = "x"', "AB1013 1:3", '"defaultModel"'],
  [TOML, 'model = "x"', "AB1013 1:1", '"defaultModel"'],
  [TOML, 'mod = "hosted"', "AB1014 1:1", '"mode"'],
  [TOML, 'tool = ["read"]', "AB1014 1:1", '"tools"'],
  [TOML, 'tools = ["raed"]', "AB1021 1:9", '"read"'],
  [TOML, "mode = local", "AB1011 1:8", "double quotes"],
  [TOML, "id = “a”", "AB1011 1:6", "straight quotes"],
  [TOML, 'id = "a"\nid = "b"', "AB1011 2:1", "already defined"],
  ["AGENTS.md", new Uint8Array([0xff, 0xfe, 0x61, 0]), "AB1004", "UTF-8"],
  ["agents.md", "", "AB1005", '"AGENTS.md"'],
  ["AGENT.md", "", "AB1005", '"AGENTS.md"'],
  ["USER.md.txt", "", "AB1005", '"USER.md"'],
  ["mcp.yaml", "", "AB1005", '"mcp.json"'],
  ["approval.json", "{}", "AB1005", `"${APPROVAL}"`],
  ["policies/aproval.json", "{}", "AB1005", `"${APPROVAL}"`],
  ["skills/a/skill.md", "", "AB1005", '"SKILL.md"'],
  ["skills/review.md", "", "AB1005", "skills/review/SKILL.md"],
  ["skills", "", "AB1002", "must be a folder"],
  [APPROVAL, '{"policy": "Trusted"}', "AB1012 1:12", '"trusted"'],
  [APPROVAL, '{\n "polcy": "strict"}', "AB1014 2:2", '"policy"'],
  [APPROVAL, '{"ask": ["read", "bash()"]}', "AB1020 1:18", "empty"],
  [APPROVAL, '{"allow": ["reed"]}', "AB1021 1:12", '"read"'],
  [APPROVAL, "```json\n{}\n```", "AB1011 1:1", "Markdown fence"],
  [SANDBOX, '{"network": "false"}', "AB1012 1:13", "true, false or a list of hosts"],
  [SANDBOX, '{"network": ["a.org", "https://b.org"]}', "AB1012 1:23", "is not a host"],
  [SANDBOX, '{"ttl": -1}', "AB1012 1:9", "above 0"],
  [SANDBOX, '{"ttl": 60}', "AB1016 1:9", "60000"],
  [SANDBOX, '{"ttl": 5000, "ttlMs": 6000}', "AB1015 1:15", "spelling"],
  [SANDBOX, '{"cpuShares": 5}', "AB1014 1:2", "maxRunMs"],
  [SANDBOX, '{"memoryMb": 5}', "AB1014 1:2", "maxMemoryMb"],
  ["USER.md", "# Likes\ntea", "AB1030 1:1", '"## Likes"'],
  ["USER.md", "\n##Likes\ntea", "AB1030 2:1", "a space"],
  ["USER.md", "## Likes\n", "AB1031 1:1", "no text"],
  ["USER.md", "## A\nx\n## A\ny", "AB1032 3:1", "one memory"],
  ["USER.md", "## A\n```\n## B", "AB1033 2:1", "never ends"],
  [SKILL, "---\nname: a\n", "AB1011 1:1", "never ends"],
  [SKILL, "---\nname: a\ndescription: [open\n---\n", "AB1011 3:14", "invalid YAML"],
  [SKILL, skill("a", "name: a\n"), "AB1015 4:1", "twice"],
  [
    "subagents/a.md",
    "---\ndescription: A\ndisallowedTools: bash\ndisallowedTools: read\n---\nGo",
    "AB1015 4:1",
    "twice",
  ],
  [SKILL, skill("a", "tags: x\ntags: y\n"), "AB1040 5:1", "twice"],
  [SKILL, "---\nname: a\n---\nx", "AB1041 1:1", '"description"'],
  [SKILL, skill("b"), "AB1042 2:7", "folder"],
  [SKILL, skill("A_b"), "AB1042 2:7", "lowercase"],
  [SKILL, skill("a", "disable_model_invocation: true\n"), "AB1013 4:1", '"disable-model-invocation"'],
  ["mcp.json", '{"mcpServer": {}}', "AB1013 1:2", '"mcpServers"'],
  ["mcp.json", '{"servers": [{"command": "x"}]}', "AB1050 1:14", '"name"'],
  ["mcp.json", server({ args: [] }), "AB1050 1:2", '"command" or "url"'],
  ["mcp.json", server({ url: "example.com" }), "AB1050 1:14", "https://"],
  ["mcp.json", server({ type: "websocket", url: "ws://x" }), "AB1051 1:15", "websocket"],
  ["mcp.json", server({ command: "x", args: "-y" }), "AB1012 1:29", "list"],
  ["mcp.json", server({ command: "sh -c 'x'" }), "AB1016 1:18", '"args"'],
  ["mcp.json", '{"s": {"command": "C:\\Programs\\x"}}', "AB1011 1:19", "backslash"],
  ["mcp.json", '{"servers": [{"name":"a","command":"x"},\n{"name":"a","command":"y"}]}', "AB1053 2:1", '"a"'],
  ["mcp.json", server({ command: "x", env: { API_KEY: "hunter22" } }), "AB1054 1:40", "${API_TOKEN}"],
  ["mcp.json", server({ command: "x", env: { T: "${input:pat}" } }), "AB1055 1:7", "${input:pat}"],
  ["mcp.json", server({ command: "x", env: { T: "$TOKEN" } }), "AB1055 1:33", "${NAME}"],
  ["mcp.json", server({ command: "x", env: { T: "${OPENAI_API_KEY}" } }), "AB1055 1:7", "--allow-env"],
  ["mcp.json", server({ command: "x", args: ["-y", "."] }), "AB1056 1:35", "${WORKSPACE}"],
  ["tools/a.ts", "\nexport default { a b }", "AB1011 2:20", "does not parse"],
  ["tools/a.ts", "export const a = 1", "AB1062", "default export"],
  ["tools/bash.ts", TOOL, "AB1053", "built-in"],
  ["tools/two words.ts", TOOL, "AB1061", "ASCII"],
  ["tools/a.py", "", "AB1064", "tools/<name>.ts"],
  ["hooks/tool/befor.ts", "", "AB1063", "hooks/tool/before.ts"],
  ["hooks/PreToolUse.ts", "", "AB1063", "hooks/tool/before.ts"],
  ["hooks/stop.sh", "", "AB1063", "hooks/stop.ts"],
  ["hooks/notes.sh", "true", "AB1064", "session/start"],
  ["subagents/a.md", "---\ndescription: d\ntool: read\n---\n", "AB1014 3:1", '"tools"'],
  ["subagents/a.md", "---\ndescription: d\nallowedTools: bash\n---\n", "AB1014 3:1", '"tools"'],
  ["subagents/a.md", "---\ndescription: d\ntools: {a: 1}\n---\n", "AB1012 3:8", "list"],
];

test.each(CASES)("%s holding %j gives %s", async (file, text, expected, words) => {
  const resolved = await resolve({ [file]: text });
  const [code, position] = expected.split(" ");
  expect(found(resolved)).toEqual([`${code} ${file}${position ? `:${position}` : ""}`]);
  const [{ message, hint }] = resolved.diagnostics;
  expect(`${message} ${hint}`).toContain(words);
});

test("a near miss explains a missing manifest, and the rest is still checked", async () => {
  const resolved = await open(scratch({ "chainless_agent.toml": "", "USER.md": "loose" }));
  expect(found(resolved)).toEqual(["AB1030 USER.md:1:1", `AB1010 ${TOML}`, "AB1005 chainless_agent.toml"]);
});

test("a folder where a file belongs is named", async () => {
  expect(found(await resolve({ "mcp.json/x": "" }))).toEqual(["AB1002 mcp.json"]);
});

test("a deny rule for a misspelt server is pointed out", async () => {
  const { diagnostics } = await resolve({
    "mcp.json": { github: { command: "x" } },
    [APPROVAL]: { deny: ["mcp__githb__*", "mcp__github__delete*", "mcp__*"] },
  });
  expect(diagnostics).toMatchObject([{ code: "AB1021", hint: 'did you mean "github"?' }]);
});

test("a rule that would stop a subagent by its file's name, where it has another, is an error", async () => {
  const { diagnostics } = await resolve({
    "subagents/ops.md": "---\nname: deployer\ndescription: d\n---\n",
    "subagents/scout.md": "---\ndescription: d\n---\n",
    [APPROVAL]: {
      ask: ["task(op*)"],
      deny: ["task(ops)", "task(deployer)", "task(scout)", "task(*)", "task"],
    },
  });
  const refusal = { code: "AB1014", file: APPROVAL, hint: "write task(deployer)" };
  expect(diagnostics).toMatchObject([refusal, refusal]);
});

test("a project's ordinary files draw no remark", async () => {
  const names = `README.md package.json tsconfig.json script.json LICENSE users.json docs/a.md scripts/a.sh mcp/a.js
    skills/README.md tools/_shared.ts tools/a.test.ts tools/types.d.ts tools/lib/x.ts hooks/_lib/x.ts evals/a.toml`;
  expect(found(await resolve(Object.fromEntries(names.split(/\s+/).map((name) => [name, ""]))))).toEqual([]);
});

test("places in TOML follow tables and lists of tables", () => {
  const text = 'a = """\nb = 1\n"""\nb = 2\n[x]\nb = 3\n[[x.calls]]\nb = 4\n[[x.calls]]\n  "b" = 5\n';
  const { at } = readConfig(new Reader(scratch({ "a.toml": text })), "a.toml");
  const paths = [
    ["b"],
    ["x", "b"],
    ["x", "calls", 0, "b"],
    ["x", "calls", 1, "b"],
    ["x", "calls", 1, "absent"],
  ];
  expect(paths.map((path) => at(path).line)).toEqual([4, 6, 8, 10, 9]);
  expect(at(["x", "calls", 1, "b"], "key").column).toBe(3);
});

test("a frame lines up under wide characters, and lets no control character through", () => {
  const diagnostic = {
    code: "AB1",
    severity: "error",
    message: "m\u001b[2J",
    file: "f",
    line: 10,
    column: 8,
  };
  expect(renderDiagnostic({ ...diagnostic, hint: "h" }, '\t名字 = \u001b"值"').split("\n")).toEqual([
    "error[AB1]: m␛[2J",
    "   --> f:10:8",
    "    |",
    ' 10 |   名字 = ␛"值"',
    "    |           ^^^^ h",
  ]);
});

test("docs/reference/diagnostics.md has every code, with its severity, and no other", () => {
  const page = readFileSync(join(ROOT, "docs/reference/diagnostics.md"), "utf8");
  const documented = [...page.matchAll(/^\| (AB\d+) +\| (\w+) /gm)].map(([, code, severity]) => [
    code,
    severity,
  ]);
  expect(documented).toEqual(Object.values(CODES));
});
