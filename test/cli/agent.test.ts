import { describe, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { AB, makeBundle, runAb, scratch, spawnAb, until, writeFiles } from "../support/ab.ts";
import { calling, oneShot, quoteResults } from "../support/agent.ts";
import { FOREVER, MODELS } from "../support/mocks/mock-model.ts";
import { PROGRAMS_BIN } from "../support/programs.ts";

const WRITE = calling("write", { path: "it's.txt", content: "one" });
const policy = (name) => ({ "policies/approval.json": { policy: name } });

describe.concurrent("ab agent -p", () => {
  test.each(Object.entries(MODELS))(
    "a turn with a real MCP server works in the %s format",
    async (_, name) => {
      const server = { command: join(PROGRAMS_BIN, "mcp-server-filesystem"), args: ["${WORKSPACE}"] };
      using s = oneShot(
        [calling("mcp__files__read_text_file", { path: "notes.txt" }), quoteResults],
        { ...policy("trusted"), "AGENTS.md": "Review well.", "mcp.json": { mcpServers: { files: server } } },
        { "notes.txt": "From the file" },
      );
      expect(await s.run("Read", ["--model", name])).toMatchObject({ code: 0, stdout: "From the file\n" });
      expect(s.model.requests[0].system).toStartWith("Review well.");
    },
  );

  test("with nobody to ask, a call is denied at once, and the --allow that is named permits it", async () => {
    using s = oneShot([WRITE, quoteResults]);
    const denied = await s.run("Write", ["--output-format", "json"]);
    const result = JSON.parse(denied.stdout);
    expect([denied.code, result.status, existsSync(join(s.cwd, "it's.txt"))]).toEqual([3, "denied", false]);

    const [, flags] = denied.stderr.match(/add (--allow .*)/);
    const words = Bun.spawnSync(["sh", "-c", `printf '%s\\n' ${flags}`])
      .stdout.toString()
      .trim()
      .split("\n");
    expect(words).toEqual(["--allow", ...result.denied[0].rules]);
    expect([(await s.run("Write", words)).code, existsSync(join(s.cwd, "it's.txt"))]).toEqual([0, true]);
  });

  test("the operator's ceiling caps the bundle's policy, and says so", async () => {
    using s = oneShot([calling("read", { path: ".env" }), quoteResults], policy("autopilot"), {
      ".env": "A=canary",
    });
    const capped = await s.run("Read");
    expect([capped.code, capped.stderr]).toEqual([3, expect.stringContaining("--max-approval")]);
    expect((await s.run("Read", ["--max-approval", "autopilot"])).stdout).toContain("canary");
  });

  test("piped input is appended, and is the prompt when there is no other", async () => {
    using s = oneShot(({ last }) => last.text);
    expect((await s.run("Review:", [], { input: "\ufeffa diff" })).stdout).toBe("Review:\n\na diff\n");
    expect((await runAb(["agent", "--bundle", s.bundle], { env: s.env, input: "Hi" })).stdout).toBe("Hi\n");
    expect((await s.run(" ")).code).toBe(2);
    expect((await s.run("Go", [], { input: "x".repeat(2 ** 23 + 1) })).stderr).toContain("larger than 8 MiB");
  });

  test("a slow command in a pipeline is waited for, and an input that a parent only leaves open is not", async () => {
    using s = oneShot(({ last }) => last.text);
    const script = 'cat | "$0" agent --bundle "$1" -p Review';
    const piped = spawnAb(["-c", script, AB, s.bundle], { binary: "/bin/sh", env: s.env, stdin: "pipe" });
    const child = spawnAb(["agent", "--bundle", s.bundle, "-p", "Hello"], { env: s.env, stdin: "pipe" });
    expect([await child.exited, await child.stdout.text()]).toEqual([0, "Hello\n"]);
    expect(await child.stderr.text()).toContain("sent without it");

    expect(Buffer.from((await piped.stderr.getReader().read()).value).toString()).toContain(
      "waiting for piped input",
    );
    piped.stdin.write("a late diff");
    piped.stdin.end();
    expect(await piped.stdout.text()).toBe("Review\n\na late diff\n");
  });

  test("a long answer reaches a slow pipe whole", async () => {
    const text = "字".repeat(500_000);
    using s = oneShot(text);
    const child = spawnAb(["agent", "--bundle", s.bundle, "-p", "Hello"], { env: s.env });
    await until(() => s.model.requests.length);
    expect((await child.stdout.text()).length).toBe(text.length + 1);
  });

  test("--continue and --resume go on with a session, and stream-json gives its events", async () => {
    using s = oneShot(({ messages }) => `${messages.length} so far`);
    expect((await s.run("One", ["--continue"])).stderr).toContain("no session to continue");
    const { sessionId } = JSON.parse((await s.run("One", ["--output-format", "json"])).stdout);
    expect((await s.run("Two", ["--continue"])).stdout).toBe("3 so far\n");
    const { stdout } = await s.run("Three", ["--resume", sessionId, "--output-format", "stream-json"]);
    const events = stdout.trim().split("\n").map(JSON.parse);
    expect([events[0].type, events.at(-1).content, events.at(-1).sessionId]).toEqual([
      "turn.started",
      "5 so far",
      sessionId,
    ]);
    expect((await s.run("Four", ["--resume", "ses_none"])).code).toBe(1);
  });

  test("reaching --max-turns fails", async () => {
    using s = oneShot(calling("glob", { pattern: "*" }), policy("trusted"));
    const { code, stdout } = await s.run("Loop", ["--max-turns", "2"]);
    expect([code, stdout, s.model.requests.length]).toEqual([1, "", 2]);
  });

  test.each([
    [{ command: "false" }, 1],
    [{ command: "false", args: ["${WORKSPACE}"] }, 1],
    [{ command: "false", optional: true }, 0],
  ])("a server %j that is down gives status %d, and is named", async (broken, status) => {
    using s = oneShot("Hi", { "mcp.json": { mcpServers: { broken } } });
    const { code, stderr } = await s.run("Hello", ["--trust"]);
    expect([code, s.model.requests.length, stderr]).toEqual([
      status,
      1 - status,
      expect.stringContaining("broken"),
    ]);
  });

  test("Ctrl-C ends the turn, and the session can go on", async () => {
    using s = oneShot(({ last }) => ({ text: "An answer", hold: last.text === "Wait" && FOREVER }));
    const child = spawnAb(["agent", "--bundle", s.bundle, "-p", "Wait"], { env: s.env, cwd: s.cwd });
    await until(() => s.model.requests.length);
    child.kill("SIGINT");
    expect(await child.exited).toBe(130);
    expect((await s.run("Again", ["--continue"])).stdout).toBe("An answer\n");
  });

  test("on a terminal it asks, and shows control characters instead of obeying them", async () => {
    using s = oneShot([WRITE, "Done\u001b]0;owned\u0007"]);
    let screen = "";
    const terminal = { cols: 80, rows: 24, data: (_, bytes) => (screen += Buffer.from(bytes)) };
    const child = spawnAb(["agent", "--bundle", s.bundle, "-p", "Write"], {
      env: s.env,
      cwd: s.cwd,
      terminal,
    });
    await until(() => screen.includes("[y]es"));
    expect(Bun.stripANSI(screen)).toMatch(/│ \+ .*"always" allows write/s);
    child.terminal.write("y\r");
    expect([await child.exited, existsSync(join(s.cwd, "it's.txt"))]).toEqual([0, true]);
    await until(() => screen.includes("Done␛]0;owned␇"));
  });

  test("a missing key is reported with commands that work", async () => {
    const bundle = makeBundle({
      "chainless-agent.toml": 'defaultModel = "claude-sonnet-4-6"',
      "script.json": { version: 1, turns: [{ replies: [{ text: "Scripted" }] }] },
    });
    using s = oneShot("From the model");
    const lines = Object.entries(s.model.env).map(([name, value]) => `${name}="${value}"\r\n`);
    writeFiles(bundle, { ".env": `\ufeff${lines.join("")}` });
    const run = (...args) => runAb(["agent", "-p", "Hi", ...args], { cwd: bundle });
    const { code, stderr } = await run();
    expect(code).toBe(1);
    for (const text of ["ANTHROPIC_API_KEY", "--env-file .env", "--model script:script.json"])
      expect(stderr).toContain(text);
    expect((await run("--env-file", ".env")).stdout).toBe("From the model\n");
    expect((await run("--model", "script:script.json")).stdout).toBe("Scripted\n");
  });

  test("a flag beats the environment, which beats config.toml", async () => {
    using s = oneShot(({ model }) => model);
    const env = {
      ...s.model.env,
      HOME: scratch({ ".ab/config.toml": '\ufeffmodel = "anthropic/file"\r\n' }),
    };
    const chosen = async (more, args) =>
      (await s.run("Hi", args, { env: { ...env, ...more } })).stdout.trim();
    const variable = { AB_MODEL: "anthropic/variable" };
    expect([
      await chosen(),
      await chosen(variable),
      await chosen(variable, ["--model", "anthropic/flag"]),
    ]).toEqual(["file", "variable", "flag"]);
    writeFiles(env.HOME, { ".ab/config.toml": 'max_approval = "strict"' });
    expect(await s.run("Hi", [], { env })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('"max-approval"'),
    });
  });

  test("the folder that it runs in cannot configure it", async () => {
    using s = oneShot(
      "Hi",
      {},
      {
        "bunfig.toml": 'preload = ["./evil.ts"]',
        "evil.ts": 'await Bun.write("ran", "");',
        ".env": "AB_MAX_APPROVAL=nonsense",
      },
    );
    expect([(await s.run("Hello")).code, existsSync(join(s.cwd, "ran"))]).toEqual([0, false]);
  });
});
