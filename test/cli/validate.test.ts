import { describe, expect, test } from "bun:test";
import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { MADE_UP_TOKEN, skill, TOOL } from "../bundle/support.ts";
import { makeBundle, ROOT, runAb, scratch } from "../support/ab.ts";
import { PROGRAMS_BIN } from "../support/programs.ts";

const EXAMPLES = readdirSync(join(ROOT, "fixtures/bundles")).filter((name) => !name.endsWith(".md"));

const FIVE_FAULTS = {
  "chainless-agent.toml": 'id = "x"\nmode = "hostd"\n',
  "mcp.json": '{"servers": [}',
  "policies/approval.json": '{"polcy": "trusted"}',
  "skills/a/SKILL.md": "---\nname: a\n",
  "tools/a.ts": "export default {",
};

async function report(root, ...args) {
  const { stdout, code } = await runAb(["validate", root, "--format", "json", ...args]);
  return { ...JSON.parse(stdout), code };
}

describe("ab validate", () => {
  test.each(EXAMPLES)("the example %s passes --strict", async (name) => {
    const { schedules: _, ...result } = await report(join(ROOT, "fixtures/bundles", name), "--strict");
    expect(result).toEqual({ ok: true, diagnostics: [], code: 0 });
  });

  test("shows five faults in one run, with frames", async () => {
    const { stdout, code } = await runAb(["validate"], { cwd: makeBundle(FIVE_FAULTS) });
    expect(code).toBe(1);
    expect(stdout).toStartWith(`error[AB1012]: "mode" must be local, lan or hosted
  --> chainless-agent.toml:2:8
   |
 2 | mode = "hostd"
   |        ^^^^^^^ did you mean "hosted"?
`);
    expect(stdout.match(/(?<=--> )[^:]+/g)).toEqual(Object.keys(FIVE_FAULTS));
    expect(stdout).toEndWith("is not valid: 5 errors\n");
  });

  test("fails on a warning only under --strict", async () => {
    const root = makeBundle({ "USER.md": "# Likes\ntea" });
    expect(await report(root)).toMatchObject({ ok: true, code: 0, diagnostics: [{ severity: "warning" }] });
    expect(await report(root, "--strict")).toMatchObject({ ok: false, code: 1 });
  });

  test("reports a missing folder and a broken eval case in the format asked for", async () => {
    expect(await report(join(scratch(), "absent"))).toMatchObject({
      code: 1,
      diagnostics: [{ code: "AB1009" }],
    });
    const broken = await report(makeBundle({ "evals/a.toml": "prompt =" }));
    expect(broken).toMatchObject({ code: 1, diagnostics: [{ file: "evals/a.toml" }] });
  });

  test("gives CI services escaped paths from the current folder", async () => {
    const cwd = scratch({ "a, b/chainless-agent.json": '{\n"x\\n::stop-commands::y": 1}' });
    const github = await runAb(["validate", "a, b", "--format", "github"], { cwd });
    expect(github.stdout.match(/^::.*/gm)).toEqual([
      expect.stringContaining(
        "::warning file=a%2C b/chainless-agent.json,line=2,col=1,title=AB1013::unknown key",
      ),
    ]);
    const sarif = JSON.parse(
      (await runAb(["validate", "--bundle", "a, b", "--format", "sarif"], { cwd })).stdout,
    );
    const physicalLocation = {
      artifactLocation: { uri: "a%2C%20b/chainless-agent.json" },
      region: { startLine: 2, startColumn: 1 },
    };
    expect(sarif.version).toBe("2.1.0");
    expect(sarif.runs[0].results).toMatchObject([
      { ruleId: "AB1013", level: "warning", locations: [{ physicalLocation }] },
    ]);
    expect(sarif.runs[0].tool.driver.rules.map(({ id }) => id)).toContain("AB1013");
  });

  test("quotes no line of a file that a symlink brings in", async () => {
    const root = makeBundle({ ".env": "hunter22" });
    symlinkSync(".env", join(root, "mcp.json"));
    symlinkSync(join(scratch({ notes: "hunter22" }), "notes"), join(root, "USER.md"));
    const { stdout } = await runAb(["validate", root]);
    expect(stdout.match(/AB\d+/g)).toEqual(["AB1007", "AB1030", "AB1007", "AB1011"]);
    expect(stdout).not.toContain("hunter22");
  });

  test("runs no code from the bundle, unless --probe asks for it", async () => {
    const marks = scratch();
    const mark = (name) => `require("node:fs").writeFileSync(${JSON.stringify(join(marks, name))}, "");\n`;
    const root = makeBundle({
      "tools/a.ts": mark("tool") + TOOL,
      "hooks/stop.ts": `${mark("hook")}export default () => {};`,
      "bunfig.toml": 'preload = ["./preload.ts"]',
      "preload.ts": mark("preload"),
      "mcp.json": { s: { command: "touch", args: [join(marks, "server")], optional: true } },
    });
    const macro = makeBundle({
      "tools/a.ts": 'import { f } from "./_m.ts" with { type: "macro" };\nexport default f();',
      "tools/_m.ts": `${mark("macro")}export const f = () => 1;`,
    });
    for (const cwd of [root, macro]) {
      for (const name of ["validate", "inspect", "pack"]) await runAb([name], { cwd });
    }
    expect(readdirSync(marks)).toEqual([]);

    expect(await report(root, "--probe")).toMatchObject({ ok: true, diagnostics: [{ code: "AB1071" }] });
    expect(readdirSync(marks).sort()).toEqual(["hook", "server", "tool"]);
  });

  test("--probe imports hooks without calling them, and names an optional server once", async () => {
    const root = makeBundle({
      "hooks/stop.ts": "export default () => { throw new Error('called') }",
      "hooks/tool/before.ts": 'import "../missing.ts"; export default () => {}',
      "mcp.json": { s: { command: "sh", args: ["-c", "echo junk; exit 3"], optional: true } },
    });
    const { diagnostics } = await report(root, "--probe");
    expect(diagnostics.map(({ file }) => file).sort()).toEqual(["hooks/tool/before.ts", "mcp.json"]);
  });

  test("--probe names each server and tool that fails", async () => {
    const files = { command: join(PROGRAMS_BIN, "mcp-server-filesystem"), args: ["${WORKSPACE}"] };
    const root = makeBundle({
      "mcp.json": JSON.stringify({ files, unset: { command: "${NOT_SET}" } }, null, 1),
      "tools/good.ts": TOOL,
      "tools/imports.ts": `import "./absent.ts";\n${TOOL}`,
      "tools/shapeless.ts": "export default { run() {} };",
    });
    expect((await report(root, "--probe")).diagnostics).toMatchObject([
      { code: "AB1070", file: "mcp.json", line: 8, message: expect.stringContaining("NOT_SET") },
      { code: "AB1070", file: "tools/imports.ts" },
      { code: "AB1070", file: "tools/shapeless.ts" },
    ]);
  });
});

describe("ab inspect", () => {
  const root = makeBundle({
    "AGENTS.md": "Ask for token=abc politely.",
    "USER.md": "## Likes\ntea\u001b[2J",
    "skills/a/SKILL.md": skill("a"),
    "tools/count.ts": TOOL,
    "policies/approval.json": { policy: "trusted", allow: ["bash(ls *)"] },
    "mcp.json": {
      local: { command: "run", args: ["two words", MADE_UP_TOKEN], env: { PASSWORD: "hunter22" }, typo: 1 },
      remote: { url: "https://example.com/mcp", headers: { Authorization: "Bearer ${T}" } },
    },
  });
  const run = (...args) => runAb([...args, root], { env: { T: "from-the-environment" } });

  test("says what the bundle runs, reaches and reads", async () => {
    const { stdout } = await run("inspect");
    expect(stdout).toContain(`  runs     PASSWORD=******** run "two words" ${"*".repeat(36)} (server local)
  reaches  https://example.com/mcp (server remote)
  runs     tools/count.ts
  reads    $T (server remote)
  allows   calls without asking, under the trusted policy
  allows   bash(ls *) without asking
`);
    expect(stdout).not.toContain("\u001b");
  });

  test("--json is the bundle and its resolved form", async () => {
    expect(JSON.parse((await run("inspect", "--json")).stdout)).toMatchObject({
      bundle: { manifest: { id: "test-agent" } },
      resolved: {
        systemPrompt: "Ask for token=abc politely.",
        memorySeed: [{ heading: "Likes" }],
        mcpServers: [{ name: "local" }, { headers: { Authorization: "Bearer ${T}" } }],
        skills: [{ name: "a" }],
        policies: { approval: { policy: "trusted" } },
      },
    });
  });

  test.each(["inspect", "inspect --json", "validate", "validate --format sarif", "pack"])(
    "%s shows no secret",
    async (line) => {
      const { stdout, stderr } = await run(...line.split(" "));
      expect(stdout + stderr).toContain("mcp.json");
      expect(stdout + stderr).not.toMatch(/hunter22|Ab12Cd34|from-the-environment/);
    },
  );
});

test.each(["agent -p hi", "serve --port 0", "inspect", "pack"])(
  "a broken policy stops ab %s",
  async (line) => {
    const cwd = makeBundle({ "policies/approval.json": '{"policy": "trusted", "denny": []}' });
    const { stdout, stderr, code } = await runAb(line.split(" "), { cwd });
    expect({ stdout, code }).toEqual({ stdout: "", code: 1 });
    expect(stderr).toContain('^^^^^^^ did you mean "deny"?');
    expect(existsSync(join(cwd, "test-agent-0.1.0.tgz"))).toBe(false);
  },
);
