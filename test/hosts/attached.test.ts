// `ab agent --host`, with the real hosts.
import { describe, expect, test } from "bun:test";
import { appendFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { makeBundle, runAb, scratch, spawnAb, until, writeFiles } from "../support/ab.ts";
import { CALLS, codexMcp, HOST_NAMES } from "../support/hosts.ts";
import { fullBundle, HOOKS, INSTRUCTIONS, stage } from "./support.ts";

const agent = (host, bundle, { project, env }, ...args) =>
  runAb(["agent", "--bundle", bundle, "--host", host, "-p", "Hello", ...args], { cwd: project, env });

describe.each(HOST_NAMES)("%s", (host) => {
  const { shell, write, mcp } = CALLS[host];

  test("gets the instructions, memory, skills and tools, and its settings stay as they were", async () => {
    using run = stage(() => [
      mcp("bundle", "shout", { text: "hi" }),
      mcp("my-kit", "get-sum", { a: 2, b: 3 }),
      mcp("my-kit", "get-env", {}),
      mcp("bundle", "remember", { content: "The user has a cat." }),
      mcp("bundle", "search_knowledge", { query: "refund" }),
    ]);
    run.env.KIT_GREETING = "howdy";
    const config = join(run.env.HOME, ".codex/config.toml");
    const before = readFileSync(config, "utf8");
    const bundle = fullBundle({ "knowledge/refunds.md": "A refund takes nine days." });
    const result = await agent(host, bundle, run);
    expect(result).toMatchObject({ code: 0, stdout: "Done.\n" });

    expect(Buffer.byteLength(INSTRUCTIONS)).toBeGreaterThan(40_000);
    expect(run.told().split(INSTRUCTIONS)).toHaveLength(2);
    for (const text of ["drinks oolong", "test-agent:greet", "Trigger: a visitor", "START-NOTE"]) {
      expect(run.told()).toContain(text);
    }
    const [shout, sum, variables, , passages] = run.results();
    expect(shout).toContain(`HI in ${run.project}`);
    expect(passages).toContain("nine days");
    expect(sum).toContain("is 5");
    expect(variables).toContain("howdy");
    expect(variables).not.toContain("made-up");
    expect((await runAb(["memory", "list", "--bundle", bundle], run)).stdout).toContain("has a cat");

    const names = run.events().flatMap(({ name, toolName }) => (name === "tool/before" ? [toolName] : []));
    expect(names).toEqual([
      "shout",
      "mcp__my-kit__get-sum",
      "mcp__my-kit__get-env",
      "remember",
      "search_knowledge",
    ]);
    expect(readFileSync(config, "utf8")).toBe(before);
    expect(readdirSync(join(run.env.HOME, ".ab/hosts/runs"))).toEqual([]);
    expect([
      ...new Bun.Glob(".c*/{settings.json,plugins/cache/**}").scanSync({ cwd: run.env.HOME, dot: true }),
    ]).toEqual([]);
  });

  test("hooks and deny rules block, rewrite and withhold", async () => {
    using run = stage(
      (project) => [
        shell("touch vetoed"),
        shell("touch thrown"),
        shell("true && touch ruled"),
        write(join(project, "locked.txt"), "x\n"),
        shell("touch draft"),
        shell("cat diary"),
        shell("cat ledger"),
        write(join(project, "notes.txt"), "x\n"),
      ],
      { diary: "SECRET", ledger: "SECRET" },
    );
    const result = await agent(host, fullBundle(), run, "--approval", "autopilot");
    expect(result.code).toBe(0);
    const reasons = ["The hook says no", "The hook broke", "bash(touch ruled*)", "write(locked.txt)"];
    expect(run.results().slice(0, 4)).toEqual(reasons.map((reason) => expect.stringContaining(reason)));
    const files = ["vetoed", "thrown", "ruled", "locked.txt", "draft", "final", "notes.txt"];
    expect(files.filter(run.has)).toEqual(["final", "notes.txt"]);
    expect(run.results()[5]).toContain("It is private.");
    expect(run.results()[6]).toContain("hooks/tool/after.ts failed");
    expect(JSON.stringify(run.model.requests.at(-1).body)).not.toContain("SECRET");

    const common = { host, user: "operator", cwd: run.project, sessionId: run.events()[0].sessionId };
    expect(run.events().slice(0, 3)).toEqual([
      { ...common, name: "session/start" },
      { ...common, name: "prompt/submit", prompt: "Hello" },
      { ...common, name: "tool/before", toolName: "bash", toolInput: { command: "touch vetoed" } },
    ]);
    expect(run.events().slice(-4)).toMatchObject([
      { name: "tool/before", toolName: "write", toolInput: { path: "notes.txt", content: "x\n" } },
      { name: "tool/after", toolName: "write" },
      { name: "stop" },
      { name: "session/end" },
    ]);
  });

  test("in a terminal the host asks, and runs the command once the user agrees", async () => {
    using run = stage(() => [shell("touch approved")]);
    let screen = "";
    const child = spawnAb(["agent", "--bundle", makeBundle(), "--host", host, "--trust", "--", "Hello"], {
      cwd: run.project,
      env: run.env,
      terminal: { cols: 120, rows: 40, data: (_, bytes) => (screen += Buffer.from(bytes)) },
    });
    const shows = (text) => Bun.stripANSI(screen).replace(/\s/g, "").includes(text.replace(/\s/g, ""));
    /** A dialog ignores keys for its first moments. */
    const confirm = (isDone) => until(async () => isDone() || (child.terminal.write("\r") && Bun.sleep(300)));
    if (host === "codex") {
      await until(() => shows("restricted"));
      await confirm(() => run.model.requests.length > 0);
    }
    await until(() => shows(host === "claude" ? "Do you want to proceed?" : "Would you like to run"));
    expect(run.has("approved")).toBe(false);
    await confirm(() => run.has("approved"));
    child.kill("SIGTERM");
    await child.exited;
    expect(readdirSync(join(run.env.HOME, ".ab/hosts/runs"))).toEqual([]);
  });

  test("a prompt that its hook fails on never reaches the model", async () => {
    using run = stage(() => []);
    await runAb(["agent", "--bundle", makeBundle(HOOKS), "--host", host, "-p", "rude"], {
      cwd: run.project,
      env: run.env,
    });
    expect(run.events().map(({ name }) => name)).toContain("prompt/submit");
    expect(run.model.requests).toEqual([]);
  });

  test("a stop hook that never agrees cannot keep the turn going for ever", async () => {
    using run = stage(() => []);
    const stop = 'export default () => ({ outcome: "deny", reason: "Go on." });';
    expect((await agent(host, makeBundle({ "hooks/stop.ts": stop }), run)).code).toBe(0);
    expect(run.model.requests).toHaveLength(9);
    expect(JSON.stringify(run.model.requests[1].messages)).toContain("Go on.");
  });

  test("tools and hooks get the declared variables, state, the user and the answer", async () => {
    const bundle = makeBundle({
      "chainless-agent.toml": 'id = "test-agent"\nenv = ["TEAM"]',
      "hooks/stop.ts": `export default (event) =>
        void require("node:fs").writeFileSync("events.jsonl", JSON.stringify({ ...event, team: process.env.TEAM }));`,
      "tools/count.ts": `export default { description: "Counts", input: { type: "object" },
        run: async (_, { state }) => process.env.TEAM + (await state.update("n", (n = 0) => n + 1)) };`,
    });
    using run = stage(() => [mcp("bundle", "count", {}), mcp("bundle", "count", {})]);
    run.env.TEAM = "red";
    expect(await agent(host, bundle, run, "--allow", "count")).toMatchObject({ code: 0 });
    expect(run.results()).toEqual([expect.stringContaining("red1"), expect.stringContaining("red2")]);
    expect(run.events()).toMatchObject([{ host, user: "operator", answer: "Done.", team: "red" }]);
  });

  test("is named, with the way to install it, when it is missing", async () => {
    const result = await agent(host, makeBundle(), { env: { PATH: scratch() } });
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("npm install -g") });
  });
});

test("Claude Code keeps the guards although the user's settings turn hooks off and allow Bash", async () => {
  using run = stage(() => ["touch vetoed", "touch unasked"].map(CALLS.claude.shell));
  await Bun.write(
    join(run.env.HOME, ".claude/settings.json"),
    '{"disableAllHooks":true,"permissions":{"allow":["Bash"]}}',
  );
  await agent("claude", makeBundle(HOOKS), run);
  expect(run.results()).toEqual([expect.stringContaining("The hook says no."), expect.any(String)]);
  expect(run.has("unasked")).toBe(false);
});

test("Codex is refused when its settings would make it looser than strict", async () => {
  using run = stage(() => []);
  const rules = 'prefix_rule(pattern=["rm"], decision="forbidden")\nprefix_rule(pattern=["touch"])\n';
  writeFiles(run.env.HOME, { ".codex/rules/default.rules": rules });
  expect(await agent("codex", makeBundle(), run)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("default.rules"),
  });
  const config = join(run.env.HOME, ".codex/config.toml");
  writeFileSync(config, `approval_policy = "never"\n${readFileSync(config, "utf8")}`);
  const result = await agent("codex", makeBundle(), run);
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("approval_policy") });
  expect(run.model.requests).toEqual([]);
  expect((await agent("codex", makeBundle(), run, "--approval", "trusted")).code).toBe(0);
});

test("in Codex, a command cannot read a .env file or rewrite a hook", async () => {
  const files = { "chainless-agent.toml": "", "hooks/stop.ts": "export default () => {};" };
  const secrets = { ".env": "SECRET", "app/[id]/.env": "SECRET" };
  const command = "echo x > hooks/stop.ts; touch free; cat .env app/*/.env";
  using run = stage(() => [CALLS.codex.shell(command)]);
  const project = writeFiles(join(run.project, "a [b]"), { ...files, ...secrets });
  await agent("codex", project, run, "--approval", "trusted", "--project", project);
  expect(run.has("a [b]/free")).toBe(true);
  expect(run.results()[0]).not.toContain("SECRET");
  expect(readFileSync(join(project, "hooks/stop.ts"), "utf8")).toBe(files["hooks/stop.ts"]);
});

test("Codex stays strict in a folder of a repository that the user trusts", async () => {
  using run = stage(() => [CALLS.codex.shell("touch unasked")], {
    ".git/HEAD": "ref: refs/heads/main\n",
    "sub/a": "",
  });
  await agent("codex", makeBundle(), run, "--project", "sub");
  expect(run.results()).toHaveLength(1);
  expect(run.has("sub/unasked")).toBe(false);
});

test("in Claude Code, a hook's changes reach files and MCP tools, and a skill needs no approval", async () => {
  const { write, mcp } = CALLS.claude;
  using run = stage(
    (project) => [
      { tool: "Read", args: { file_path: join(project, "diary") } },
      mcp("bundle", "shout", { text: "secret" }),
      mcp("bundle", "shout", { text: "draft" }),
      write(join(project, "draft.txt"), "x"),
      { tool: "Skill", args: { skill: "test-agent:greet" } },
    ],
    { diary: "SECRET" },
  );
  await agent(
    "claude",
    fullBundle(),
    run,
    "--approval",
    "strict",
    ...["read", "write", "shout"].flatMap((rule) => ["--allow", rule]),
  );
  const sent = JSON.stringify(run.model.requests.at(-1).body);
  expect(sent).not.toContain("SECRET");
  expect(sent).toContain("Say hello.");
  expect(run.results()[2]).toStartWith("FINAL");
  expect(["draft.txt", "final.txt"].filter(run.has)).toEqual(["final.txt"]);
});

test("under strict, Codex asks about the user's own MCP servers too", async () => {
  using run = stage(() => [codexMcp("mine", "get-sum", { a: 2, b: 3 })]);
  appendFileSync(
    join(run.env.HOME, ".codex/config.toml"),
    '[mcp_servers.mine]\ncommand = "mcp-server-everything"\nrequired = true\n',
  );
  await agent("codex", makeBundle(), run);
  expect(run.results()).toEqual([expect.not.stringContaining("is 5")]);
  await agent("codex", makeBundle(), run, "--approval", "trusted");
  expect(run.results()).toEqual([expect.stringContaining("is 5")]);
});

test("arguments after -- reach the host, unless they would turn the guards off", async () => {
  using run = stage(() => []);
  const json = await agent("claude", makeBundle(), run, "--", "--output-format", "json");
  expect(JSON.parse(json.stdout).result).toBe("Done.");
  const bare = await agent("claude", makeBundle(), run, "--", "--bare");
  expect(bare).toMatchObject({ code: 2, stderr: expect.stringContaining("--bare") });
  for (const args of [["-c", "default_permissions=':danger-full-access'"], ["--enable=unified_exec_tty"]]) {
    expect(await agent("codex", makeBundle(), run, "--", ...args)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(args.at(-1)),
    });
  }
});

describe.each(HOST_NAMES)("%s with the whole network", (host) => {
  test("lets a command connect", async () => {
    using server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("reached") });
    // Claude Code's sandbox has a loopback of its own, and reaches this one through its proxy.
    using run = stage(() => [
      CALLS[host].shell(`curl -s ${host === "claude" ? "--noproxy ''" : ""} ${server.url}`),
    ]);
    await agent(
      host,
      makeBundle({ "policies/sandbox.json": { network: true } }),
      run,
      "--approval",
      "trusted",
    );
    expect(run.results()).toEqual([expect.stringContaining("reached")]);
  });
});
