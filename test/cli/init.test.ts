import { describe, expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { TOOL } from "../bundle/support.ts";
import { makeBundle, ROOT, runAb, scratch, spawnAb, startAb, until, writeFiles } from "../support/ab.ts";

const SCRIPT = { version: 1, turns: [{ replies: [{ text: "It ran." }] }] };
const TURN = ["agent", "--model", "script:script.json", "-p", "hello"];
const QUESTION = "Run it?";

/** Runs a turn on a terminal, and gives `answer` if it is asked for consent. */
async function onTerminal(cwd, env, answer = "n", flags = []) {
  let screen = "";
  let isClosed = false;
  const terminal = {
    data(terminal, bytes) {
      const wasAsked = screen.includes(QUESTION);
      screen += Buffer.from(bytes).toString();
      if (!wasAsked && screen.includes(QUESTION)) terminal.write(`${answer}\r`);
    },
    exit() {
      isClosed = true;
    },
  };
  const code = await spawnAb([...TURN, ...flags], { cwd, env, terminal }).exited;
  await until(() => isClosed);
  return { code, screen, asked: screen.includes(QUESTION) };
}

describe("ab init", () => {
  test("writes a bundle that is valid, trusted, and works offline", async () => {
    const [parent, env] = [scratch(), { HOME: scratch() }];
    expect((await runAb(["init", 'Mon "Café"'], { cwd: parent, env })).code).toBe(0);
    const cwd = join(parent, 'Mon "Café"');
    expect((await runAb(["validate", "--strict", "--probe"], { cwd })).stdout).toMatch(
      /mon-cafe-\w{8} is valid/,
    );
    expect(await onTerminal(cwd, env)).toMatchObject({ code: 0, asked: false });
    const { stdout } = await runAb([...TURN, "--output-format", "stream-json"], { cwd, env });
    expect(stdout).toContain("5 words");
  });

  test("chooses a model that the user has a key for, and a key set later is pointed out", async () => {
    const [before, after, env] = [scratch(), scratch(), { XAI_API_KEY: "made-up" }];
    expect((await runAb(["init"], { cwd: before, env })).stdout).toContain("with XAI_API_KEY set");
    expect(readFileSync(join(before, "chainless-agent.toml"), "utf8")).toContain('defaultModel = "xai/grok');
    await runAb(["init"], { cwd: after });
    const { stderr } = await runAb(["agent", "-p", "hello"], { cwd: after, env });
    expect(stderr).toContain("Or use XAI_API_KEY, which is set: --model xai/grok");
  });

  test.each([
    ["ollama/qwen3", "ollama/qwen3"],
    ["script:script.json", "xai/grok"],
  ])("with AB_MODEL=%s, the default model is %s", async (AB_MODEL, model) => {
    const cwd = scratch();
    await runAb(["init"], { cwd, env: { AB_MODEL, XAI_API_KEY: "made-up" } });
    expect(readFileSync(join(cwd, "chainless-agent.toml"), "utf8")).toContain(`defaultModel = "${model}`);
  });

  test("gives each bundle its own id", async () => {
    const manifests = [scratch(), scratch()].map(async (cwd) => {
      await runAb(["init", "same"], { cwd });
      return Bun.TOML.parse(readFileSync(join(cwd, "same/chainless-agent.toml"), "utf8")).id;
    });
    expect(new Set(await Promise.all(manifests)).size).toBe(2);
  });

  test("its types check its tool and a hook, and catch a wrong result", async () => {
    const cwd = scratch();
    await runAb(["init"], { cwd });
    const hook = (result) =>
      `import type { Hook } from "../ab";\nexport default (() => (${result})) satisfies Hook;`;
    writeFiles(cwd, {
      "hooks/good.ts": hook('{ outcome: "deny", reason: "no" }'),
      "hooks/bad.ts": hook('{ outcome: "deny" }'),
      "tsconfig.json": { compilerOptions: { strict: true, noEmit: true, module: "preserve", types: [] } },
    });
    const output = await Bun.$`${join(ROOT, "node_modules/.bin/tsc")}`.cwd(cwd).nothrow().text();
    expect(output.match(/^\S+\.ts/gm)).toEqual(["hooks/bad.ts"]);
  });

  test("never overwrites, and does not vouch for what was there", async () => {
    const [cwd, env] = [scratch({ "AGENTS.md": "mine", "tools/theirs.ts": TOOL }), { HOME: scratch() }];
    expect((await runAb(["init"], { cwd, env })).stdout).toContain("kept  AGENTS.md");
    expect(readFileSync(join(cwd, "AGENTS.md"), "utf8")).toBe("mine");
    const { screen } = await onTerminal(cwd, env);
    expect(screen.match(/tools\/\w+/g)).toEqual(["tools/theirs"]);

    const manifest = readFileSync(join(cwd, "chainless-agent.toml"), "utf8");
    expect(await runAb(["init"], { cwd })).toMatchObject({ code: 1, stdout: "" });
    expect(readFileSync(join(cwd, "chainless-agent.toml"), "utf8")).toBe(manifest);
  });
});

describe("consent", () => {
  const MARKING_TOOL = `require("node:fs").writeFileSync(import.meta.dir + "/../ran", "");\n${TOOL}`;
  const setUp = () => [
    makeBundle({ "script.json": SCRIPT, "tools/a.ts": MARKING_TOOL }),
    { HOME: scratch() },
  ];

  test("nothing runs until the user agrees, and then only what is new is asked about", async () => {
    const [root, env] = setUp();
    expect(await onTerminal(root, env, "")).toMatchObject({ code: 1, asked: true });
    expect(existsSync(join(root, "ran"))).toBe(false);
    expect(await onTerminal(root, env, "y")).toMatchObject({ code: 0, asked: true });
    expect(existsSync(join(root, "ran"))).toBe(true);
    expect(await onTerminal(root, env)).toMatchObject({ code: 0, asked: false });

    writeFiles(root, { "policies/sandbox.json": { network: true } });
    const { screen } = await onTerminal(root, env);
    expect(screen).toContain("use the network");
    expect(screen).not.toContain("tools/a.ts");
  });

  test("each new host is asked about, in its plain spelling, and inspect shows them all", async () => {
    const [root, env] = setUp();
    const list = (...network) => writeFiles(root, { "policies/sandbox.json": { network } });
    await onTerminal(list("a.example", "b.example"), env, "y");
    expect(await onTerminal(list("A.example"), env)).toMatchObject({ asked: false });
    const { screen } = await onTerminal(list("a.example", "bücher.example"), env);
    expect(screen).toContain("commands to reach xn--bcher-kva.example");
    expect(screen).not.toContain("reach a.example");
    expect((await runAb(["inspect"], { cwd: root })).stdout).toContain("a.example, xn--bcher-kva.example");
  });

  test("changed code is asked about, also in a module that is only imported, but not by ab dev", async () => {
    const [root, env] = setUp();
    writeFiles(root, { "tools/a.ts": `import "../lib/x.ts";\n${TOOL}`, "lib/x.ts": "", "lib/other.ts": "" });
    await onTerminal(root, env, "y");
    expect(await onTerminal(writeFiles(root, { "lib/other.ts": "1" }), env)).toMatchObject({ asked: false });

    writeFiles(root, { "lib/x.ts": "1" });
    const dev = await startAb(["dev"], { cwd: root, env });
    await dev.stop();
    expect(dev.stderr()).not.toContain("lib/x.ts");
    expect((await onTerminal(root, env, "y")).screen).toContain("lib/x.ts, which has changed");
    expect(await onTerminal(root, env)).toMatchObject({ asked: false });
  });

  test("a change that masking hides is still a change", async () => {
    const [root, env] = setUp();
    const servers = (token) => ({
      "mcp.json": { s: { command: "true", args: ["--token", token], optional: true } },
    });
    await onTerminal(writeFiles(root, servers("hunter22")), env, "y");
    expect(await onTerminal(writeFiles(root, servers("hunter33")), env)).toMatchObject({ asked: true });
  });

  test("a known id from another place is asked about, though it has no code", async () => {
    const env = { HOME: scratch() };
    const [first, second] = [1, 2].map(() => makeBundle({ "script.json": SCRIPT }));
    expect(await onTerminal(first, env)).toMatchObject({ code: 0, asked: false });
    expect(await onTerminal(second, env)).toMatchObject({ code: 1, screen: expect.stringContaining(first) });
  });

  test("--trust and a run without a terminal go ahead, and agree to nothing for later", async () => {
    const [cwd, env] = setUp();
    expect(await onTerminal(cwd, env, "n", ["--trust"])).toMatchObject({ code: 0, asked: false });
    const { stdout, stderr } = await runAb(TURN, { cwd, env });
    expect(stdout).toBe("It ran.\n");
    expect(stderr).toContain("runs     tools/a.ts");
    expect(await onTerminal(cwd, env)).toMatchObject({ asked: true });
  });
});
