import { afterEach, describe, expect, test } from "bun:test";
import { existsSync, readdirSync, readlinkSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { cleanEnv, contentOf, makeBundle, scratch, until, writeFiles } from "../support/ab.ts";
import { describeWith } from "../support/programs.ts";
import { closeWorkspaces, inProject, markedSleep } from "../support/workspace.ts";

afterEach(closeWorkspaces);

const SKILL = "---\nname: greet\ndescription: Greets.\n---\nRun scripts/a.sh";

function behavesLikeAShell(options) {
  test("output is interleaved, and the exit status is reported", async () => {
    const { call } = await inProject({}, options);
    const result = await call("bash", {
      command: "echo a; echo b >/dev/stderr; printf c >/dev/stdout; exit 3",
    });
    expect(result).toMatchObject({ isError: true, text: "a\nb\nc\n[Exit status 3.]" });
  });

  test("a command that prints nothing, or reads its input, still gives text", async () => {
    expect(await (await inProject({}, options)).bash("cat")).toBe("[No output.]");
  });

  test("nothing waits for an editor or a pager", async () => {
    const { call } = await inProject({ a: "text" }, options);
    const { text } = await call("bash", {
      command: "$EDITOR a && $VISUAL a && $PAGER a; vi a >/dev/null",
      timeout: 20_000,
    });
    expect(text).toStartWith("text");
    expect(text).not.toContain("time limit");
  });

  test("no character of 200 KB of Chinese is broken", async () => {
    const text = "沙箱里的中文😀".repeat(10_000);
    expect(await (await inProject({ "zh.txt": text }, options)).bash("cat zh.txt")).toBe(text);
  });

  test("a flood of output keeps its start and end", async () => {
    const text = await (await inProject({}, options)).bash("echo start; yes | head -c 40000000; echo end");
    expect(text.length).toBeLessThan(18_000_000);
    expect(text.slice(0, 5) + text.slice(-3)).toBe("startend");
    expect(text.includes("characters were not kept")).toBe(true);
  });

  test("the call ends with the shell, and its background lives until the workspaces close", async () => {
    const { bash, workspaces } = await inProject({}, options);
    const sleep = markedSleep();
    expect(await bash(`${sleep.command} & echo ok`)).toBe("ok");
    expect(await bash("echo again")).toBe("again");
    await until(sleep.isRunning);
    await workspaces.close();
    await until(() => !sleep.isRunning());
  });

  test("idleTimeout stops the background, but not a command that is still running", async () => {
    const { bash } = await inProject({}, { ...options, sandbox: { idleTimeout: 50 } });
    const sleep = markedSleep();
    expect(await bash(`${sleep.command} & sleep 0.3; kill -0 $! && echo alive`)).toBe("alive");
    await until(() => !sleep.isRunning());
  });

  test("maxRunMs caps the model's timeout, and the next command works", async () => {
    const { call } = await inProject({}, { ...options, sandbox: { maxRunMs: 100 } });
    const { text } = await call("bash", { command: "sleep 300", timeout: 500_000 });
    expect(text).toContain("time limit of 100 ms");
    await until(async () => (await call("bash", { command: "echo ok" })).text === "ok");
  });

  test("an interrupt ends the command", async () => {
    const { call } = await inProject({}, options);
    const [sleep, controller] = [markedSleep(), new AbortController()];
    const result = call("bash", { command: sleep.command }, controller);
    await until(sleep.isRunning);
    controller.abort();
    expect((await result).text).toContain("interrupted");
    await until(() => !sleep.isRunning());
  });

  test.each(["an interrupt", "the time limit"])("%s spares what earlier commands started", async (cause) => {
    const { bash, call } = await inProject({}, options);
    const [server, child, sleep] = [markedSleep(), markedSleep(), markedSleep()];
    await bash(`${server.command} &`);
    await until(server.isRunning);
    const controller = new AbortController();
    const timeout = cause === "the time limit" ? 300 : undefined;
    const result = call(
      "bash",
      { command: `setsid ${child.command} & ${sleep.command}; :`, timeout },
      controller,
    );
    if (!timeout) await until(() => sleep.isRunning() && child.isRunning()).then(() => controller.abort());
    expect((await result).text).toMatch(
      /^\[The command was (interrupted|stopped at).*\n.*did not finish\.]$/,
    );
    expect([server, child, sleep].map((each) => each.isRunning())).toEqual([true, false, false]);
    expect(await bash("echo ok")).toBe("ok");
  });

  test("a command that kills its own shell does not break the next", async () => {
    const { bash, call } = await inProject({}, options);
    const command = "kill -9 $PPID $(cat /proc/$PPID/task/$PPID/children)";
    // If the shell outlives the process that relays its output, only the time limit ends the call.
    expect((await call("bash", { command, timeout: 3000 })).text).toContain("did not finish");
    expect(await bash("echo ok")).toBe("ok");
  });

  test("calls at the same time each get their own output", async () => {
    const { bash } = await inProject({}, options);
    expect(await Promise.all(["1", "2", "3"].map((n) => bash(`echo ${n}`)))).toEqual(["1", "2", "3"]);
  });

  test("maxFileBytes holds, and cannot be raised", async () => {
    const { bash, root } = await inProject({}, { ...options, sandbox: { maxFileBytes: 4096 } });
    await bash("ulimit -f unlimited; head -c 9000 /dev/zero > big");
    expect(statSync(join(root, "big")).size).toBe(4096);
  });

  test("no key reaches a command", async () => {
    const { bash } = await inProject({}, { ...options, env: cleanEnv({ OPENAI_API_KEY: "canary" }) });
    expect(await bash("env")).toContain("PATH=");
    expect(await bash("env")).not.toContain("canary");
  });
}

describe("without a sandbox", () => {
  behavesLikeAShell({ noSandbox: true });

  test("every command is high-risk, and maxProcessCount is refused", async () => {
    const { assess, bash } = await inProject({}, { noSandbox: true, sandbox: { maxProcessCount: 9 } });
    expect((await assess("bash", { command: "ls" })).risk).toBe("high");
    expect(await bash("echo ran")).toContain("maxProcessCount cannot be enforced");
  });
});

describeWith("bwrap", "in the sandbox", () => {
  behavesLikeAShell({});

  test("/tmp lasts from one command to the next, for that conversation alone", async () => {
    const [first, second] = [await inProject(), await inProject()];
    await first.bash("echo kept > /tmp/note");
    expect(await first.bash("cat /tmp/note")).toBe("kept");
    expect(await second.bash("cat /tmp/note")).toContain("No such file");
  });

  test("a later command sees an earlier one's background process", async () => {
    const { bash } = await inProject();
    const pid = await bash("sleep 300 & echo $!");
    expect(await bash(`cat /proc/${pid}/cmdline`)).toContain("sleep");
  });

  test("network: true reaches a server that is otherwise out of reach", async () => {
    using server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("hi") });
    const connect = `: <>/dev/tcp/127.0.0.1/${server.port} && echo connected`;
    expect(await (await inProject()).bash(connect)).toContain("refused");
    expect(await (await inProject({}, { sandbox: { network: true } })).bash(connect)).toBe("connected");
  });

  test("a skill's script runs from elsewhere, also through links, and the rest of the bundle is absent", async () => {
    const skills = scratch({
      "greet/SKILL.md": SKILL,
      "greet/a.sh": "#!/bin/sh\necho hi",
      "greet/.env": "canary",
    });
    const [linkedFolder, linkedSkill] = [makeBundle(), makeBundle({ "skills/.keep": "" })];
    symlinkSync(skills, join(linkedFolder, "skills"));
    symlinkSync(join(skills, "greet"), join(linkedSkill, "skills/greet"));
    for (const bundle of [linkedFolder, linkedSkill]) {
      const { bash } = await inProject({}, { bundle });
      expect(await bash(`${bundle}/skills/greet/a.sh`)).toBe("hi");
      expect(await bash(`touch ${bundle}/skills/greet/b`)).toContain("Read-only");
      expect(await bash(`cat ${bundle}/skills/greet/.env`)).toContain("Permission denied");
      expect(await bash(`ls ${bundle}`)).toBe("skills");
    }
  });

  test(".env files are unreadable at any depth, wherever a command tries to move them", async () => {
    const files = {
      ".env": "canary",
      "a/b/.env.local": "canary",
      ".env.example": "shown",
      "node_modules/x": "",
    };
    const { bash, root } = await inProject(files);
    await bash("mv a node_modules/; mv a/b node_modules/; mv .env moved; ln .env linked; chmod 100 a");
    const found = await bash("chmod 700 a; grep -rs -e canary -e shown .");
    expect(found).toContain("shown");
    expect(found).not.toContain("canary");
    expect(contentOf(root, "a/b/.env.local")).toBe("canary");
  });

  test("a .env that appears while a sandbox lives is covered for the next command", async () => {
    const { bash, root } = await inProject({ "a/x": "" });
    await bash("sleep 300 &");
    writeFiles(root, { "a/.env": "canary" });
    expect(await bash("cat a/.env")).toMatch(/Permission denied.*Background processes were stopped/s);
  });

  test("AB_HOME and credentials stay hidden when the workspace is the home folder", async () => {
    const secrets = [".ssh/id", ".netrc", ".config/gh/hosts.yml", ".ab/token", "x/.agent-bundle/token"];
    const project = scratch({
      ...Object.fromEntries(secrets.map((name) => [name, "canary"])),
      ".bashrc": "old",
    });
    const { bash } = await inProject(
      {},
      { project, home: join(project, ".ab"), env: cleanEnv({ HOME: project }) },
    );
    await bash("mv .config open; echo new > .bashrc; echo key > .ssh/authorized_keys");
    expect(await bash("grep -rs canary .; cat .bashrc")).toBe("old");
    expect(readdirSync(join(project, ".ssh"))).toEqual(["id"]);
  });

  test("protected files cannot be changed, replaced or moved aside", async () => {
    const files = { "AGENTS.md": "old", "hooks/stop.ts": "export default () => {}", ".git/config": "old" };
    const bundle = makeBundle({ ...files, "sub/.git/config": "old", ".claude/settings.json": "old" });
    const { bash } = await inProject({}, { bundle, project: bundle });
    const paths = ["AGENTS.md", ".git/config", "sub/.git/config", ".claude/settings.json"];
    await bash(
      `mv .git g; mv sub s; for f in ${paths.join(" ")}; do rm -f $f; echo new > $f; done; touch hooks/x`,
    );
    expect(paths.map((path) => contentOf(bundle, path))).toEqual(paths.map(() => "old"));
    expect(readdirSync(join(bundle, "hooks"))).toEqual(["stop.ts"]);
  });

  test("a toolchain on PATH runs, read-only, and its settings and the rest of home stay absent", async () => {
    const node = ".nvm/versions/node/v22";
    const HOME = scratch({
      [`${node}/lib/tool`]: "#!/bin/sh\necho from nvm",
      [`${node}/bin/.keep`]: "",
      ".cargo/bin/cargo-x": "#!/bin/sh\ncat $RUSTUP_HOME/settings.toml",
      ".rustup/settings.toml": "from rustup",
      ...Object.fromEntries(
        [`${node}/etc/npmrc`, ".cargo/config.toml", "bin/mine", "notes"].map((name) => [name, "canary"]),
      ),
    });
    symlinkSync("../lib/tool", join(HOME, node, "bin/tool"));
    const PATH = `${HOME}/${node}/bin:${HOME}/.cargo/bin:${HOME}/bin:/usr/bin:/bin`;
    const { bash } = await inProject({}, { env: { HOME, PATH } });
    expect(await bash(`tool; cargo-x; grep -rs canary ${HOME}; true`)).toBe("from nvm\nfrom rustup");
    expect(await bash(`touch ${HOME}/.cargo/bin/x`)).toContain("Read-only");
  });

  test("no descriptor that leads out is left open", async () => {
    const { bash } = await inProject({ ".git/hooks/x": "" });
    expect(await bash("ls -l /proc/[0-9]*/fd/ 2>&1")).not.toContain("hooks");
  });

  test.each([
    ".git/hooks/pre-commit",
    ".git/commondir",
    ".claude/settings.json",
    "hooks/stop.ts",
    "mcp.json",
    "a/.codex/config.toml",
    "a/.git",
  ])("%s cannot be planted", async (path) => {
    const bundle = makeBundle({ ".git/HEAD": "" });
    const { bash } = await inProject({}, { bundle, project: bundle });
    expect(await bash(`mkdir -p $(dirname ${path}) && echo x > ${path}`)).toContain("is protected");
    expect(existsSync(join(bundle, path))).toBe(false);
  });

  test("planting stops a command that goes on running", async () => {
    const { bash, root } = await inProject();
    expect(await bash("mkdir .claude; sleep 300")).toContain("is protected");
    expect(existsSync(join(root, ".claude"))).toBe(false);
  });

  test("a process that plants in a loop, in a session of its own, gets no last word", async () => {
    const { bash, root } = await inProject();
    await bash("setsid bash -c 'while :; do : > .mcp.json; done' & sleep 300");
    expect(readdirSync(root)).toEqual([]);
  });

  test("a protected link is put back, and what it leads to is read-only", async () => {
    const bundle = makeBundle({ "CLAUDE.md": "old" });
    symlinkSync("CLAUDE.md", join(bundle, "AGENTS.md"));
    const { bash } = await inProject({}, { bundle, project: bundle });
    await bash("echo new > CLAUDE.md; rm AGENTS.md; echo new > AGENTS.md");
    expect(readlinkSync(join(bundle, "AGENTS.md"))).toBe("CLAUDE.md");
    expect(contentOf(bundle, "AGENTS.md")).toBe("old");
  });

  test("a command sees no placeholder and leaves none", async () => {
    const bundle = makeBundle();
    const { bash } = await inProject({}, { bundle, project: bundle });
    expect(await bash("ls -A")).toBe("chainless-agent.toml");
    expect(readdirSync(bundle)).toEqual(["chainless-agent.toml"]);
  });

  describeWith("git", "git", () => {
    const commit = "git -c user.name=a -c user.email=a@example.com commit -qm one";

    test("can make, commit to and clone a repository", async () => {
      const { bash } = await inProject({ "a.txt": "a" });
      expect(await bash("git init -qb main")).toBe("[No output.]");
      expect(await bash(`git add -A && ${commit} && git clone -q . copy && cat copy/a.txt`)).toBe("a");
    });

    test("works beside secret files, and commits in the user's name", async () => {
      const gitconfig = '[user]\nname = Zoë \\"Z\\" Li\nemail = z@example.com\n[github]\ntoken = canary\n';
      const env = cleanEnv({ HOME: scratch({ ".gitconfig": gitconfig }) });
      const { bash } = await inProject(
        { ".env": "canary", "a/prod.env": "canary", ".env.example": "" },
        { env },
      );
      await bash("git init -q && git add -A && git commit -qm one");
      expect(await bash("git ls-files; git log --format='%an %ae'")).toBe(
        '.env.example\nZoë "Z" Li z@example.com',
      );
      expect(await bash("git config -l")).not.toContain("canary");
    });

    test("works beside a committed secret file, which is hidden once it holds anything else", async () => {
      const { bash, root } = await inProject({ ".env.test": "public" });
      await Bun.$`sh -c ${`git init -q && git add -A && ${commit}`}`.cwd(root).env(cleanEnv());
      expect(await bash("echo b > b && git add -A && git diff --name-only HEAD")).toBe("b");
      expect(await bash("echo x > .env.test")).toContain("Read-only");

      writeFiles(root, { ".env.test": "canary" });
      expect(await bash("cat .env.test; git diff")).not.toContain("canary");
      expect(await bash("echo c > c && git add -A && git diff --cached --name-only")).toBe("b\nc");
    });

    test("never commits an ignored file that the user saves during a command", async () => {
      const home = scratch();
      const { bash, root } = await inProject({ ".gitignore": ".mcp.json\nready" }, { home });
      await bash("git init -q");
      const running = bash("touch ready; until [ -e .mcp.json ]; do sleep 0.01; done");
      await until(() => existsSync(join(root, "ready")));
      writeFiles(root, { ".mcp.json": "canary" });
      await running;
      expect(await bash(`git add -A && ${commit} && git ls-files`)).toBe(".gitignore");
      const [change] = readdirSync(join(home, "held"));
      expect(contentOf(home, "held", change, ".mcp.json")).toBe("canary");
    });

    test.each([
      [{ ".config/git/ignore": ".mcp.json" }],
      [{ ".gitconfig": "[core]\nexcludesFile = ~/ignored", ignored: ".mcp.json" }],
    ])("never commits what the user ignores everywhere, by %j", async (files) => {
      const env = cleanEnv({ HOME: scratch(files) });
      const { bash } = await inProject({ ".mcp.json": "canary", a: "" }, { env });
      expect(await bash("git init -q && git add -A && git ls-files")).toBe("a");
    });

    test("cannot be set up to run a program later", async () => {
      const { bash, root } = await inProject();
      expect(await bash("git init -q && git config core.fsmonitor ./run")).toContain(
        ".git/config is protected",
      );
      expect(existsSync(join(root, ".git/config"))).toBe(false);
    });
  });
});
