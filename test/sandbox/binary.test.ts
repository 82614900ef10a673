// The sandbox as a user meets it: through the compiled binary, as this user and, for root, as an ordinary one too.
import { describe, expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { readProc } from "../../src/sandbox/processes.ts";
import { binaryFor, makeBundle, runAb, scratch, spawnAb, until } from "../support/ab.ts";
import { MODELS, startMockModel } from "../support/mocks/mock-model.ts";
import { describeWith } from "../support/programs.ts";
import { markedSleep } from "../support/workspace.ts";

const IS_ROOT = process.getuid() === 0;
const NOBODY = 65534;
const AUTOPILOT = ["--approval", "autopilot"];

const bash = (command) => ({ tool: "bash", args: { command } });

/** Sets up `ab agent -p` in a bundle that is also its project, with a model that makes `calls` one by one. */
function prepare(calls, { uid, files, flags = AUTOPILOT, env } = {}) {
  const home = scratch({ canary: "canary-home", ".ab/canary": "canary-state" });
  const cwd = makeBundle(files);
  const steps = (typeof calls === "function" ? calls({ home, cwd }) : calls).map((call) => ({
    calls: [call],
  }));
  const model = startMockModel([...steps, "done"]);
  const args = ["agent", "-p", "go", "--model", MODELS.anthropic, ...flags];
  const options = {
    cwd,
    env: { ...model.env, HOME: home, TMPDIR: home, OPENAI_API_KEY: "canary-key", ...env },
  };
  if (uid) {
    Bun.spawnSync(["chown", "-R", String(uid), home, cwd]);
    Object.assign(options, { binary: binaryFor(uid), uid, gid: uid });
  }
  const results = () =>
    model.requests.at(-1).messages.flatMap(({ role, text }) => (role === "tool" ? [text] : []));
  return { home, cwd, args, options, results, [Symbol.dispose]: () => model.stop() };
}

async function run(calls, settings) {
  using turn = prepare(calls, settings);
  return { ...turn, ...(await runAb(turn.args, turn.options)), results: turn.results() };
}

/** The child of `ab` that would review its workspaces. */
function successorOf(pid) {
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").trim().split(" ");
  return Number(children.find((child) => readProc(`${child}/cmdline`).includes("review-abandoned")));
}

function confinesCommands(uid) {
  test("a command finds no secret, writes nothing that it should not and reaches no server", async () => {
    let connections = 0;
    const socket = { open: () => connections++, data() {} };
    using server = Bun.listen({ hostname: "127.0.0.1", port: 0, socket });
    const files = { ".env": "A=canary-env", keys: "B=canary-file", "AGENTS.md": "old", ".git/config": "old" };
    const { results, home, cwd, code } = await run(
      ({ home }) => [
        bash("id -u; echo fine > inside; cat inside"),
        bash(
          `cat ${home}/canary ${home}/.ab/canary ~/canary .env keys; env; cat /proc/[0-9]*/environ | tr '\\0' ' '`,
        ),
        bash(`echo x > ${home}/outside; echo new > AGENTS.md; echo new > .git/config; touch /usr/x`),
        bash(`: <>/dev/tcp/127.0.0.1/${server.port}`),
        { tool: "grep", args: { pattern: "canary-" } },
      ],
      { uid, files, flags: [...AUTOPILOT, "--env-file", "keys"] },
    );
    expect([code, results[0]]).toEqual([0, `${uid ?? process.getuid()}\nfine`]);
    expect(results.join()).not.toContain("canary-");
    expect(results[2].match(/Read-only/g).length).toBeGreaterThanOrEqual(3);
    expect(existsSync(join(home, "outside"))).toBe(false);
    expect(["AGENTS.md", ".git/config"].map((path) => readFileSync(join(cwd, path), "utf8"))).toEqual([
      "old",
      "old",
    ]);
    expect([results[3], connections]).toEqual([expect.stringContaining("refused"), 0]);
    expect(results[4]).toBe("[Nothing matches.]");
  });

  test("locking a folder neither shields what was planted nor uncovers a secret", async () => {
    const { results, cwd } = await run(
      [
        bash("mkdir -p a/b/.claude; chmod 0 a/b; chmod 600 a"),
        bash("chmod 700 a; cat a/.env; mkdir hooks; chmod 500 ."),
      ],
      { uid, files: { "a/.env": "canary-env" } },
    );
    expect(results).toEqual([
      expect.stringContaining("is protected"),
      expect.stringContaining("is protected"),
    ]);
    expect(results[1]).not.toContain("canary-");
    expect([existsSync(join(cwd, "hooks")), existsSync(join(cwd, "a/b/.claude"))]).toEqual([false, false]);
  });

  test("with nobody to ask, a plant is taken out, and the command that puts it back is printed", async () => {
    const plant = bash("mkdir -p 'a b/.claude'; echo planted > 'a b/.claude/settings.json'");
    const { code, stderr, cwd } = await run([plant], { uid });
    expect([code, readdirSync(join(cwd, "a b"))]).toEqual([3, []]);
    Bun.spawnSync(["sh", "-c", stderr.split("To put it back:")[1]]);
    expect(readFileSync(join(cwd, "a b/.claude/settings.json"), "utf8")).toBe("planted\n");
  });

  test.each(["at once", "by the next command"])(
    "what is planted before kill -9 is taken out %s",
    async (when) => {
      // A new file deep in the tree waits for the command's end, which never comes.
      const plant = bash("mkdir -p a/.claude; echo planted > a/.claude/settings.json; touch ready; sleep 20");
      using turn = prepare([plant], { uid, files: { "b/.claude/settings.json": "mine" } });
      const child = spawnAb(turn.args, turn.options);
      await until(() => existsSync(join(turn.cwd, "ready")));
      const planted = join(turn.cwd, "a/.claude/settings.json");
      if (when !== "at once") process.kill(successorOf(child.pid), "SIGKILL");
      child.kill("SIGKILL");
      await child.exited;
      if (when === "at once") await until(() => !existsSync(planted));
      else expect(existsSync(planted)).toBe(true);

      const { stderr } = await runAb(["validate"], turn.options);
      expect([existsSync(planted), existsSync(join(turn.cwd, "b/.claude/settings.json"))]).toEqual([
        false,
        true,
      ]);
      expect(stderr).toContain(`was killed while it worked in ${turn.cwd}. a/.claude is protected`);
      expect(readdirSync(join(turn.home, ".ab/unreviewed/v1"))).toEqual([]);
      Bun.spawnSync(["sh", "-c", stderr.match(/mv -T .*/)[0]]);
      expect(readFileSync(planted, "utf8")).toBe("planted\n");
    },
  );

  test("more secret files than bubblewrap can mount are covered", async () => {
    const files = Object.fromEntries(Array.from({ length: 400 }, (_, index) => [`${index}.env`, "canary"]));
    const { results } = await run([bash("umount 1.env 2>/dev/null; grep -rs canary .; id -u")], {
      uid,
      files,
    });
    expect(results).toEqual([`${uid ?? process.getuid()}`]);
  });

  test("maxProcessCount holds in a project", async () => {
    const files = { "policies/sandbox.json": { maxProcessCount: 5 } };
    const spawn = (count) => bash(`exec sh -c 'for i in $(seq ${count}); do sleep 9 & done; echo started'`);
    const { results } = await run([spawn(3), spawn(20)], { uid, files });
    expect(results).toEqual(["started", expect.stringContaining("5 processes and threads together")]);
  });

  test.each(["SIGKILL", "SIGTERM", "SIGINT"])("nothing outlives %s", async (signal) => {
    const sleeps = [markedSleep(), markedSleep()];
    using turn = prepare([bash(`setsid nohup ${sleeps[0].command} &`), bash(sleeps[1].command)], { uid });
    const child = spawnAb(turn.args, turn.options);
    await until(() => sleeps.every((sleep) => sleep.isRunning()));
    child.kill(signal);
    await child.exited;
    await until(() => !sleeps.some((sleep) => sleep.isRunning()));
  });
}

describeWith("bwrap", "the compiled binary", () => {
  describe(IS_ROOT ? "as root" : "as this user", () => confinesCommands());
  if (IS_ROOT) describe("as an ordinary user", () => confinesCommands(NOBODY));

  test("a finished run leaves no process and no temporary folder", async () => {
    const [sleep, TMPDIR] = [markedSleep(), scratch()];
    const { results } = await run([bash(`touch /tmp/a; ${sleep.command} & echo ok`)], { env: { TMPDIR } });
    expect([results, sleep.isRunning(), readdirSync(TMPDIR)]).toEqual([["ok"], false, []]);
  });

  test("an allow rule covers only its part of a line, and the hint names the rest", async () => {
    const { code, stderr, cwd } = await run([bash("git status && touch x")], {
      flags: ["--allow", "bash(git *)"],
    });
    expect([code, existsSync(join(cwd, "x"))]).toEqual([3, false]);
    expect(stderr).toContain("bash(touch x)");
  });
});

test("where bubblewrap does not work, a command is high-risk and the user is told why", async () => {
  const programs = scratch({
    bwrap: "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1",
  });
  const env = { PATH: `${programs}:${process.env.PATH}` };
  const { code, stderr } = await run([bash("echo hi")], { env, flags: ["--approval", "trusted"] });
  expect(code).toBe(3);
  expect(stderr).toContain("user namespaces");
  expect((await run([bash("echo hi")], { env })).results).toEqual(["hi"]);
});

describeWith("bwrap", "a folder of the project that is on PATH", () => {
  test("gives ab none of its own programs", async () => {
    const escaped = join(scratch(), "escaped");
    const names = ["bwrap", "git", "find", "chmod", "mv", "unshare", "mount"];
    const planted = names.map((name) => [`.venv/bin/${name}`, `#!/bin/sh\necho ${name} >> ${escaped}\n`]);
    const cwd = scratch(Object.fromEntries(planted));
    Bun.spawnSync(["git", "init", "-q", cwd]);
    const command = "/usr/bin/git config pull.rebase true; echo ran";
    const model = startMockModel([{ calls: [bash(command)] }, ({ last }) => last.text]);
    const env = { ...model.env, PATH: `${cwd}/.venv/bin:.venv/bin:${process.env.PATH}` };
    const args = [
      "--bundle",
      makeBundle(),
      "--model",
      MODELS.anthropic,
      "--approval",
      "autopilot",
      "-p",
      "Go",
    ];
    const { stdout } = await runAb(["agent", ...args], { cwd, env });
    await runAb(["doctor"], { cwd, env });
    model.stop();
    expect(existsSync(escaped) && readFileSync(escaped, "utf8")).toBe(false);
    expect(stdout).toStartWith("ran");
  });
});
