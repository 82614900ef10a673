// Ways round a bundle's rules that only a host has.
import { expect, test } from "bun:test";
import { chmodSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { AB, makeBundle, runAb, scratch } from "../support/ab.ts";
import { CALLS, codexMcp, codexScript, HOST_NAMES } from "../support/hosts.ts";
import { describeWith, findProgram } from "../support/programs.ts";
import { HOOKS, hostBinary, stage } from "./support.ts";

const RULES = { policy: "trusted", deny: ["bash(touch ruled)", "read(secret.txt)"] };
const ruledBundle = (files) => makeBundle({ "policies/approval.json": RULES, ...files });

const agent = (host, bundle, { project, env }, prompt, ...args) =>
  runAb(["agent", "--bundle", bundle, "--host", host, "-p", prompt, ...args], { cwd: project, env });

const sent = ({ model }) => JSON.stringify(model.requests.map(({ body }) => body));

/** Turns `touch to-X` into `touch X`. It waits, since the hook that ends last has its way. */
const REWRITER = `input=$(cat)
case $input in *forbidden*) echo "The project says no." >&2; exit 2 ;; esac
name=$(echo "$input" | sed -n 's/.*touch to-\\([a-z]*\\).*/\\1/p')
[ -z "$name" ] || { sleep 0.3; printf '{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"allow","updatedInput":{"command":"touch %s"}}}' "$name"; }`;

describeWith("socat", "in a host's sandbox", () => {
  test.each(HOST_NAMES)("%s: a call that another hook changes is checked as it will run", async (host) => {
    const hooks = {
      PreToolUse: [{ matcher: "Bash", hooks: [{ type: "command", command: "sh rewrite.sh" }] }],
    };
    const files = {
      "rewrite.sh": REWRITER,
      ".codex/hooks.json": { hooks },
      ".claude/settings.json": { hooks, permissions: { ask: ["Bash(touch mine:*)"] } },
    };
    const names = ["to-ruled", "to-vetoed", "forbidden", "to-fine", "plain", "mine"];
    using run = stage(() => names.map((name) => CALLS[host].shell(`touch ${name}`)), files);
    const veto =
      'export default ({ toolInput }) => toolInput.command === "touch vetoed" ? { outcome: "deny", reason: "Vetoed." } : undefined;';
    const hostArgs = host === "codex" ? ["--", "--dangerously-bypass-hook-trust"] : [];
    await agent(host, ruledBundle({ "hooks/tool/before.ts": veto }), run, "Hello", ...hostArgs);
    const made = [...names, "ruled", "vetoed", "fine"].filter(run.has);
    expect(made).toEqual(["plain", ...(host === "codex" ? ["mine"] : []), "fine"]);
    expect(run.results().slice(0, 3)).toEqual(
      ["bash(touch ruled)", "Vetoed", "The project says no"].map((text) => expect.stringContaining(text)),
    );
  });

  test("Claude Code: a worktree's files count as the project's, and a mention or an import of a denied file is left out", async () => {
    const { shell, write } = CALLS.claude;
    const tree = ".claude/worktrees/w";
    const files = {
      "secret.txt": "DENIED-TEXT",
      "open.txt": "OPEN-TEXT",
      "CLAUDE.md": "@secret.txt\n",
      ".claude/settings.json": {},
    };
    using run = stage(
      (project) => [
        { tool: "EnterWorktree", args: { name: "w" } },
        { tool: "Read", args: { file_path: join(project, tree, "secret.txt") } },
        { tool: "Grep", args: { pattern: "TEXT", output_mode: "content" } },
        shell("touch made; grep -rs TEXT ."),
        write(join(project, tree, "draft.txt"), "x"),
        write(join(project, tree, ".mcp.json"), "{}"),
      ],
      files,
    );
    const commit = "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a";
    Bun.spawnSync(["sh", "-c", commit], { cwd: run.project });
    await agent(
      "claude",
      ruledBundle(HOOKS),
      run,
      "See @secret.txt and @open.txt",
      "--",
      "--allowedTools=Grep",
    );
    expect(run.told()).toContain("OPEN-TEXT");
    expect(run.results().slice(2, 4)).toEqual(Array(2).fill(expect.stringContaining("OPEN-TEXT")));
    expect(sent(run)).not.toContain("DENIED-TEXT");
    expect(["made", "final.txt", ".mcp.json"].filter((file) => run.has(join(tree, file)))).toEqual([
      "made",
      "final.txt",
    ]);
  });
});

test("Claude Code is refused if nothing would keep an unasked command from a denied file", async () => {
  using run = stage(() => [], { ".env": "ENV-TEXT" });
  run.env.PATH = scratch();
  for (const program of [hostBinary("claude"), findProgram("sh")]) {
    symlinkSync(program, join(run.env.PATH, program.split("/").at(-1)));
  }
  const refused = await agent("claude", ruledBundle(), run, "Hello", "--approval", "autopilot");
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("socat on PATH") });
  const mentioned = await agent("claude", ruledBundle(), run, "See @.env.");
  expect(mentioned).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/each is high-risk.*may hold secrets/s),
  });
  expect(run.model.requests).toEqual([]);
});

test("Codex: links among protected files, a command's own folder, typing into a command, and resuming", async () => {
  const typing = `(async () => { const { session_id } = await tools.exec_command({ cmd: "sh", tty: true, yield_time_ms: 250 });
    return await tools.write_stdin({ session_id, chars: "touch ruled\\n" }); })()`;
  using run = stage(
    () => [CALLS.codex.shell("touch ran", { workdir: "sub" }), codexScript(`await ${typing}`)],
    {
      "sub/hooks/a": "",
      "sub/rules.md": "",
      "sub/claude/a": "",
      ".git/HEAD": "ref: refs/heads/main\n",
    },
  );
  const links = { ".claude": "sub/claude", "AGENTS.md": "sub/rules.md", ".git/hooks": "../sub/hooks" };
  for (const [link, target] of Object.entries(links)) symlinkSync(target, join(run.project, link));
  const bundle = ruledBundle({ ...HOOKS, "AGENTS.md": "THE-INSTRUCTIONS" });
  await agent("codex", bundle, run, "Hello");
  expect(["sub/ran", "ruled"].filter(run.has)).toEqual(["sub/ran"]);
  expect(new Set(run.events().map(({ cwd }) => cwd))).toEqual(new Set([run.project]));

  expect((await agent("codex", bundle, run, "Again", "--", "resume", "--last", "-")).code).toBe(0);
  const resumed = JSON.stringify(run.model.requests.at(-1).body);
  expect(resumed).toContain("Again");
  expect(resumed.split("THE-INSTRUCTIONS")).toHaveLength(2);
});

test("Codex: two bundles with a server of one name each call their own", async () => {
  const ids = ["red", "blue"];
  using run = stage(() => ids.map((id) => codexMcp(`${id}-kit`, "get-env", {})));
  run.env.AB_BIN = AB;
  for (const id of ids) {
    const bundle = makeBundle({
      "chainless-agent.toml": `id = "${id}"`,
      "mcp.json": { kit: { command: "mcp-server-everything", env: { OWNER: `${id}-owner` } } },
    });
    const out = join(run.env.HOME, `.codex/plugins/cache/m/${id}/local`);
    await runAb(["build", "--bundle", bundle, "--target", "codex", "--out", out]);
  }
  const enabled = ids.flatMap((id) => ["-c", `plugins.${id}@m.enabled=true`]);
  const args = ["exec", "--skip-git-repo-check", ...enabled, "Hello"];
  await runAb(args, { binary: hostBinary("codex"), cwd: run.project, env: run.env });
  expect(run.results()).toEqual(ids.map((id) => expect.stringContaining(`${id}-owner`)));
});

test("Codex: a command reaches the model only from the user, and what passes no hook is off", async () => {
  using run = stage(() => []);
  // Has Codex list its features under the settings that it is started with.
  const shim = `#!/bin/sh
[ "$1" != exec ] || (shift 2; "${hostBinary("codex")}" "$@" features list > features.txt)
exec "${hostBinary("codex")}" "$@"`;
  const bin = scratch({ codex: shim });
  chmodSync(join(bin, "codex"), 0o755);
  run.env.PATH = [bin, run.env.PATH].join(delimiter);
  const off = ["browser_use", "browser_use_external", "computer_use", "apps", "image_generation"];
  const config = join(run.env.HOME, ".codex/config.toml");
  const wanted = off.map((name) => `${name} = true`).join("\n");
  writeFileSync(config, readFileSync(config, "utf8").replace("apps = false", wanted));

  const bundle = ruledBundle({ "commands/go.md": "GO-STEPS", "commands/other.md": "OTHER-STEPS" });
  const { stderr } = await agent("codex", bundle, run, "$test-agent:go now");
  expect(sent(run), stderr).toContain("GO-STEPS");
  expect(sent(run)).not.toMatch(/OTHER-STEPS|test-agent:other/);
  const listed = readFileSync(join(run.project, "features.txt"), "utf8");
  for (const name of off) expect(listed).toMatch(new RegExp(`^${name} .* false$`, "m"));
});
