// `ab build`, and its plugins in hosts that `ab` did not start.
import { describe, expect, test } from "bun:test";
import { existsSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { AB, cleanEnv, makeBundle, runAb, scratch, writeFiles } from "../support/ab.ts";
import { CALLS, codexMcp, HOST_NAMES } from "../support/hosts.ts";
import { fullBundle, hostBinary, RULES, stage } from "./support.ts";

/** What ApacheBench answers. */
const APACHE_BENCH = '#!/bin/sh\necho "ab: invalid option -- -" >&2\nexit 22\n';

const tryBuild = (target, bundle, out) =>
  runAb(["build", "--bundle", bundle, "--target", target, "--out", out]);

async function build(target, bundle, out = join(scratch(), "my plugin")) {
  const result = await tryBuild(target, bundle, out);
  expect(result).toMatchObject({ code: 0 });
  return { ...result, out };
}

function contents(dir) {
  const files = [...new Bun.Glob("**").scanSync({ cwd: dir, dot: true })].sort();
  return Object.fromEntries(files.map((file) => [file, readFileSync(join(dir, file), "utf8")]));
}

/** Installs the plugin as its README says, and gives a function that runs one turn. */
async function install(host, out, { project, env }) {
  const run = (...args) => runAb(args, { binary: hostBinary(host), cwd: project, env });
  expect(await run("plugin", "marketplace", "add", out)).toMatchObject({ code: 0 });
  expect(await run("plugin", host === "claude" ? "install" : "add", "test-agent@test-agent")).toMatchObject({
    code: 0,
  });
  if (host === "claude")
    return () =>
      run(
        "-p",
        "--allowedTools",
        "Bash,mcp__plugin_test-agent_bundle,mcp__plugin_test-agent_my-kit",
        "--",
        "Hello",
      );
  const approve =
    'plugins.test-agent@test-agent.mcp_servers.test-agent.default_tools_approval_mode="approve"';
  return () =>
    run("exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", "-c", approve, "Hello");
}

describe.each(HOST_NAMES)("%s alone", (host) => {
  const { shell, mcp } = CALLS[host];

  test("gives the instructions, tools and guards, with a space in each path and ApacheBench first on PATH", async () => {
    using run = stage(() => [
      mcp("bundle", "shout", { text: "hi" }),
      mcp("my-kit", "get-sum", { a: 2, b: 3 }),
      ...["vetoed", "thrown", "ruled", "fine"].map((file) => shell(`touch ${file}`)),
    ]);
    const ours = join(scratch({ "our bin/.keep": "" }), "our bin");
    symlinkSync(AB, join(ours, "ab"));
    run.env.PATH = `${scratch({ ab: APACHE_BENCH })}:${ours}:${run.env.PATH}`;
    symlinkSync(run.env.HOME, join(ours, "my home"));
    run.env.HOME = join(ours, "my home");
    const turn = await install(host, (await build(host, fullBundle())).out, run);
    expect(await turn()).toMatchObject({ code: 0, stdout: "Done.\n" });

    const told = run.told();
    expect(RULES.filter((rule) => told.split(rule).length !== 2)).toEqual([]);
    for (const text of ["drinks oolong", "test-agent:greet", "START-NOTE"]) expect(told).toContain(text);
    expect(run.results()[0]).toContain(`HI in ${run.project}`);
    expect(run.results()[1]).toContain("is 5");
    expect(["vetoed", "thrown", "ruled", "fine"].filter(run.has)).toEqual(["fine"]);
    expect(run.events().filter(({ name }) => name === "tool/before")).toHaveLength(6);
  });

  test("blocks with install instructions when there is no ab", async () => {
    using run = stage(() => [shell("touch fine")]);
    run.env.PATH = `${scratch({ ab: APACHE_BENCH })}:${run.env.PATH}`;
    const bundle = makeBundle({ "policies/approval.json": { policy: "trusted", deny: ["bash(rm *)"] } });
    await (await install(host, (await build(host, bundle)).out, run))();
    expect(run.results()).toEqual([expect.stringContaining("set AB_BIN")]);
    expect(run.has("fine")).toBe(false);
  });

  test("and `ab agent --host` together still fire a hook once", async () => {
    using run = stage(() => [shell("touch vetoed")]);
    const bundle = fullBundle({ "mcp.json": { servers: [] } });
    run.env.AB_BIN = AB;
    await install(host, (await build(host, bundle)).out, run);
    const hostArgs = host === "codex" ? ["--", "--dangerously-bypass-hook-trust"] : [];
    await runAb(["agent", "--bundle", bundle, "--host", host, "-p", "Hi", ...hostArgs], {
      cwd: run.project,
      env: run.env,
    });
    expect(run.events().filter(({ name }) => name === "tool/before")).toHaveLength(1);
  });
});

test("Claude Code's strict validator accepts the build", async () => {
  const { out } = await build("claude", fullBundle());
  for (const path of [out, join(out, ".claude-plugin/plugin.json")]) {
    const { stdout, code } = await runAb(["plugin", "validate", "--strict", "--json", path], {
      binary: hostBinary("claude"),
      env: { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" },
    });
    expect(JSON.parse(stdout)).toMatchObject({ success: true, manifest: { errors: [], warnings: [] } });
    expect(code).toBe(0);
  }
  expect(contents(out)["agents/critic.md"]).toContain(
    'tools: ["Read","mcp__plugin_test-agent_bundle__shout"]',
  );
});

test("in Codex a server works in the project, and what a tool writes beside itself leaves the plugin as it was", async () => {
  const { mcp } = CALLS.codex;
  using run = stage(() => [mcp("bundle", "litter", {}), mcp("files", "list_allowed_directories", {})]);
  run.env.AB_BIN = AB;
  const bundle = makeBundle({
    "mcp.json": { files: { command: "mcp-server-filesystem", args: ["${WORKSPACE}"] } },
    "tools/litter.ts": `export default { description: "d", input: { type: "object" },
      run: async () => "wrote " + (await Bun.write(import.meta.dir + "/cache", "x")) };`,
  });
  const { out } = await build("codex", bundle);
  await (await install("codex", out, run))();
  expect(run.results()).toEqual([expect.stringContaining("wrote 1"), expect.stringContaining(run.project)]);
  const cached = contents(join(run.env.HOME, ".codex/plugins/cache/test-agent"));
  expect(Object.values(cached)).toEqual(Object.values(contents(out)));
});

test("Codex loads a portable plugin's skills and servers", async () => {
  using run = stage(() => [codexMcp("my-kit", "get-sum", { a: 2, b: 3 })]);
  symlinkSync(AB, join(run.project, "agent-bundle"));
  run.env.PATH += `:${run.project}`;
  await build("portable", fullBundle(), join(run.env.HOME, ".codex/plugins/cache/m/test-agent/local"));
  // Codex would otherwise go on without a server that is slow to start.
  const settings = ["plugins.test-agent@m.enabled=true", "mcp_optional_startup_grace_ms=30000"];
  const args = ["exec", "--skip-git-repo-check", ...settings.flatMap((each) => ["-c", each]), "Hello"];
  await runAb(args, { binary: hostBinary("codex"), cwd: run.project, env: run.env });
  expect(run.told()).toContain("test-agent:greet");
  expect(run.results()).toEqual([expect.stringContaining("is 5")]);
});

test("a portable plugin serves any MCP client, and guards its own tools", async () => {
  const { out, stderr } = await build("portable", fullBundle());
  expect(stderr).toContain("Other hooks never run");
  const { command, args, type } = JSON.parse(contents(out)["mcp.json"]).mcpServers["test-agent"];
  expect(type).toBe("stdio");
  const client = new Client({ name: "test", version: "1" });
  const expanded = args.map((arg) => arg.replace("${PLUGIN_ROOT}", out));
  await client.connect(
    new StdioClientTransport({ command, args: expanded, env: cleanEnv({ AB_BIN: AB }), stderr: "ignore" }),
  );
  const shout = async (text) =>
    (await client.callTool({ name: "shout", arguments: { text } })).content[0].text;
  expect(client.getInstructions()).toContain("drinks oolong");
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual([
    "shout",
    "remember",
    "recall",
    "forget",
  ]);
  expect(await shout("hi")).toStartWith("HI");
  expect(await shout("vetoed")).toContain("The hook says no.");
  expect(await shout(1)).toContain("Invalid input");
  await client.close();
});

test.each(["claude", "codex", "portable"])(
  "a %s build is reproducible, and holds no secret or local path",
  async (target) => {
    const files = { ".env": "TOKEN=canary", "skills/office/greet/run.sh": "#!/bin/sh\n" };
    const bundle = fullBundle(files);
    const first = await build(target, bundle, join(bundle, "dist/first"));
    const second = await build(target, fullBundle(files));
    expect(contents(first.out)).toEqual(contents(second.out));
    expect(contents((await build(target, bundle)).out)).toEqual(contents(second.out));
    for (const text of ["canary", bundle, AB])
      expect(JSON.stringify(contents(first.out))).not.toContain(text);
    expect(statSync(join(first.out, "skills/greet/run.sh")).mode & 0o111).toBe(0o111);
    expect(first.stderr).toContain("The trusted policy does not apply");
    expect(contents(first.out)["README.md"]).toContain("The trusted policy does not apply");
  },
);

test.each(["claude-helper", "助手", "Team/Code Review"])(
  "the id %s gives a name that Claude Code accepts",
  async (id) => {
    const { out } = await build("claude", makeBundle({ "chainless-agent.toml": `id = "${id}"` }));
    const env = { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" };
    expect(await runAb(["plugin", "validate", out], { binary: hostBinary("claude"), env })).toMatchObject({
      code: 0,
    });
  },
);

test("a build replaces an earlier one, and nothing else", async () => {
  const { out } = await build("claude", fullBundle());
  writeFiles(out, { LICENSE: "mine" });
  await build("claude", makeBundle(), out);
  expect(
    ["LICENSE", "skills", "agents", "bundle/tools"].filter((file) => existsSync(join(out, file))),
  ).toEqual(["LICENSE"]);

  const occupied = scratch({ "skills/mine.txt": "mine" });
  expect(await tryBuild("claude", makeBundle(), occupied)).toMatchObject({ code: 2 });
  expect(contents(occupied)).toEqual({ "skills/mine.txt": "mine" });
});

test.each([
  ["no id", { "chainless-agent.toml": "" }, '"id"'],
  ["a written secret", { "mcp.json": { a: { command: "x", env: { API_KEY: "hunter2hunter2" } } } }, "secret"],
  [
    "an ignored guard",
    { ".gitignore": "hooks", "hooks/tool/before.ts": "export default () => {}" },
    "is ignored",
  ],
])("a bundle with %s is not built", async (_, files, message) => {
  const out = join(scratch(), "out");
  expect(await tryBuild("codex", makeBundle(files), out)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(message),
  });
  expect(existsSync(out)).toBe(false);
});
