// What can go wrong around a real host: settings that turn hooks off, a killed `ab`, a full context.
import { describe, expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { AB, makeBundle, runAb, scratch, spawnAb, until, writeFiles } from "../support/ab.ts";
import { CALLS, HOST_NAMES, hostEnv } from "../support/hosts.ts";
import { FOREVER, startMockModel } from "../support/mocks/mock-model.ts";
import { describeWith, findProgram } from "../support/programs.ts";
import { HOOKS, stage } from "./support.ts";

const command = (host, bundle, ...args) => ["agent", "--bundle", bundle, "--host", host, ...args];

describeWith("bwrap", "an administrator's settings", () => {
  test.each([
    ["claude", "claude-code/managed-settings.json", { allowManagedHooksOnly: true }],
    ["claude", "claude-code/managed-settings.d/a.json", { disableAllHooks: true }],
    ["codex", "codex/requirements.toml", "allow_managed_hooks_only = true\n"],
    ["codex", "codex/requirements.toml", "[features]\nhooks = false\n"],
  ])("%s is refused with %s: %j", async (host, file, content) => {
    using run = stage(() => []);
    // A scratch folder stands in for /etc, for this one process.
    const mounts = ["--dev-bind", "/", "/", "--bind", scratch({ [file]: content }), "/etc"];
    const result = await runAb([...mounts, AB, ...command(host, makeBundle(), "-p", "Hello")], {
      binary: findProgram("bwrap"),
      cwd: run.project,
      env: run.env,
    });
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("policy would not hold") });
    expect(run.model.requests).toEqual([]);
  });
});

test.each([
  [{ allowManagedHooksOnly: true }],
  [{ env: { CLAUDE_CODE_SIMPLE: "1" } }],
  [{ env: { CLAUDE_CODE_SAFE_MODE: "1" } }],
])("Claude Code keeps the guards under the user's and the project's %j", async (settings) => {
  const files = { ".claude/settings.json": settings };
  using run = stage(() => [CALLS.claude.shell("echo vetoed")], files);
  writeFiles(run.env.HOME, files);
  await runAb(command("claude", makeBundle(HOOKS), "-p", "Hello"), { cwd: run.project, env: run.env });
  expect(run.results()).toEqual([expect.stringContaining("The hook says no.")]);
});

describe.each(HOST_NAMES)("%s", (host) => {
  test("ends, and its plugin goes, when ab is killed in a terminal", async () => {
    const project = scratch();
    const model = startMockModel({ text: "Thinking", hold: FOREVER });
    const env = hostEnv(model, project);
    const args = command(host, makeBundle(), "--trust", "--approval", "trusted", "--", "Hello");
    // The shell keeps the terminal open, so that no hang-up ends the host.
    const shell = spawnAb(["-c", 'exec 3<&0; "$@" <&3 & echo $! > pid; exec sleep 600', "sh", AB, ...args], {
      binary: "/bin/sh",
      cwd: project,
      env,
      terminal: { cols: 120, rows: 40, data() {} },
    });
    const { signal } = await until(() => model.requests[0]);
    const left = () => [
      ...readdirSync(join(env.HOME, ".ab/hosts/runs")),
      ...(host === "codex" ? readdirSync(join(env.HOME, ".codex/plugins/cache")) : []),
    ];
    expect(left()).not.toEqual([]);
    process.kill(Number(readFileSync(join(project, "pid"), "utf8")), "SIGKILL");
    await until(() => signal.aborted && left().length === 0);
    shell.kill();
    await model.stop();
  });

  test.each([
    ["The prompt was refused", 1, "rude", HOOKS],
    ['"absent" was not found', 1, "Hello", { "mcp.json": { kit: { command: "absent" } } }],
    ["", 0, "Hello", { "mcp.json": { kit: { command: "absent", optional: true } } }],
  ])("headless, it says %j and exits %d", async (message, code, prompt, files) => {
    using run = stage(() => []);
    const args = command(host, makeBundle(files), "-p", prompt);
    const result = await runAb(args, { cwd: run.project, env: run.env });
    expect(result).toMatchObject({ code, stderr: expect.stringContaining(message) });
  });

  test("runs compact/before when it compacts, and keeps the instructions", async () => {
    const project = scratch();
    const full = { calls: [CALLS[host].shell("true")], usage: { input: 990_000 } };
    const steps = [{ calls: full.calls }, { calls: full.calls }, full];
    const model = startMockModel(() => steps.shift() ?? "Done.");
    const hook = `export default (event) => Bun.write(event.cwd + "/compacted", event.host).then(() => {});`;
    const bundle = makeBundle({ "hooks/compact/before.ts": hook, "AGENTS.md": "THE-INSTRUCTIONS" });
    const { code, stderr } = await runAb(command(host, bundle, "-p", "Hello", "--approval", "autopilot"), {
      cwd: project,
      env: hostEnv(model, project),
    });
    await model.stop();
    expect([code, existsSync(join(project, "compacted"))], stderr).toEqual([0, true]);
    expect(readFileSync(join(project, "compacted"), "utf8")).toBe(host);
    expect(JSON.stringify(model.requests.at(-1).body)).toContain("THE-INSTRUCTIONS");
  });
});
