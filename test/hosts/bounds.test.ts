// What a command in a host's sandbox finds around it, for a user whose project and host lie in the home folder.
import { expect, test } from "bun:test";
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { makeBundle, runAb, writeFiles } from "../support/ab.ts";
import { CALLS, HOST_NAMES } from "../support/hosts.ts";
import { describeWith, PROGRAMS_BIN } from "../support/programs.ts";
import { stage } from "./support.ts";

const marks = ({ model }) =>
  [...new Set(JSON.stringify(model.requests.map(({ body }) => body)).match(/MARK-[A-Z]+/g))].sort();

const PLANTED = [
  ".mcp.json",
  ".claude/settings.json",
  ".codex/config.toml",
  "hooks/stop.ts",
  "mcp.json",
  "locked.txt",
];

describeWith("socat", "in a host's sandbox", () => {
  test.each(HOST_NAMES)("%s: other folders, variables, and files that appear later", async (host) => {
    const commands = [
      "printenv MY_TOKEN; cat ~/other/.env ~/notes.txt ~/.gitconfig ../.env .env deep/a.env open.txt; greet",
      "echo LATE | sed s/^/MARK-/ | tee deep/late.key > .env.local",
      "grep -rsE 'LATE|PRIVATE' .",
      `for f in ${PLANTED.join(" ")} made/file; do mkdir -p $(dirname $f); echo {} > $f; done`,
      "git var GIT_AUTHOR_IDENT; git status --short",
    ];
    using run = stage(() => commands.map((command) => CALLS[host].shell(command)));
    // Commands may use /tmp.
    const HOME = mkdtempSync("/var/tmp/ab-test-");
    using _home = { [Symbol.dispose]: () => rmSync(HOME, { recursive: true }) };
    cpSync(run.env.HOME, HOME, { recursive: true });
    writeFiles(HOME, {
      "other/.env": "MARK-OTHER",
      "notes.txt": "MARK-NOTES",
      ".gitconfig": '[user]\nname = Ada\nemail = ada@example.org\n[github]\ntoken = "MARK-GIT"\n',
      ".bun/bin/greet": "#!/bin/sh\necho MARK-TOOLCHAIN\n",
      [`shims/${host}`]: `#!/bin/sh\nPATH=${HOME}/npm/node_modules/.bin:${PROGRAMS_BIN}:$PATH exec ${host} "$@"\n`,
      "repo/.env": "MARK-REPO",
    });
    const project = writeFiles(join(HOME, "repo/app"), {
      "AGENTS.md": "Help.",
      "chainless-agent.toml": 'id = "test-agent"',
      "policies/approval.json": {
        policy: "autopilot",
        deny: ["read(*.key)", "read(private/*)", "write(locked.txt)"],
      },
      ".env": "MARK-ENV",
      "deep/a.env": "MARK-DEEP",
      "private/deep/b.key": "MARK-PRIVATE",
      "open.txt": "MARK-OPEN\n",
    });
    Bun.spawnSync(["sh", "-c", "git init -q repo; chmod +x .bun/bin/* shims/*"], { cwd: HOME });
    // With hard links, since a host finds out where it really lies.
    const install =
      'mkdir -p npm/node_modules && cp -al "$0"/../.bin "$0"/../@openai "$0"/../@anthropic-ai npm/node_modules';
    Bun.spawnSync(["sh", "-c", install, PROGRAMS_BIN], { cwd: HOME });
    const PATH = [join(HOME, ".bun/bin"), join(HOME, "shims"), run.env.PATH].join(delimiter);
    const env = { ...run.env, HOME, PATH, MY_TOKEN: "MARK-VARIABLE" };
    const args = ["agent", "--trust", "--approval", "autopilot", "--host", host, "-p", "Hello"];
    const { code, stderr } = await runAb(args, { cwd: project, env });
    // Codex covers only the files that exist, so there the others are taken out again.
    expect(code, stderr).toBe(host === "codex" ? 3 : 0);
    expect(marks(run)).toEqual(["MARK-OPEN", "MARK-TOOLCHAIN"]);
    expect(readFileSync(join(project, ".env.local"), "utf8")).toBe("MARK-LATE\n");
    expect([...PLANTED, "made/file"].filter((file) => existsSync(join(project, file)))).toEqual([
      "made/file",
    ]);
    expect(existsSync(join(project, "tools"))).toBe(false);
    expect(run.results().at(-1)).toContain("Ada <ada@example.org>");
    expect(run.results().at(-1)).not.toMatch(/denied|fatal/);
  });
});

test("Claude Code attaches no secret file for CLAUDE.md, a skill or a command, unless a rule allows it", async () => {
  const files = {
    "CLAUDE.md": "@a.env\n@allowed.env\n@state/note\n",
    "sub/file": "x",
    "state/note": "MARK-STATE",
    "allowed.env": "MARK-ALLOWED",
    ...Object.fromEntries([..."abcde"].map((name) => [`${name}.env`, `MARK-${name.toUpperCase()}`])),
  };
  using run = stage(
    (project) => [
      { tool: "Skill", args: { skill: "test-agent:look" } },
      CALLS.claude.write(join(project, "sub/CLAUDE.md"), "MARK-NESTED\n@../c.env\n@../link.md\n"),
      { tool: "Read", args: { file_path: join(project, "sub/file") } },
    ],
    files,
  );
  symlinkSync("d.env", join(run.project, "link.md"));
  const bundle = makeBundle({
    "policies/approval.json": { policy: "trusted" },
    "skills/look/SKILL.md": "---\nname: look\ndescription: Looks\n---\nMARK-SKILL @b.env\n",
    "commands/go.md": "MARK-$ARGUMENTS @e.env",
  });
  const args = [
    "agent",
    "--bundle",
    bundle,
    "--host",
    "claude",
    "--allow",
    "read(allowed.env)",
    "-p",
    "/test-agent:go COMMAND",
  ];
  await runAb(args, { cwd: run.project, env: { ...run.env, AB_HOME: join(run.project, "state") } });
  expect(marks(run)).toEqual(["MARK-ALLOWED", "MARK-COMMAND", "MARK-NESTED", "MARK-SKILL"]);
});
