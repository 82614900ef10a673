// Every command, as a whole process.
import { join } from "node:path";
import { AB, scratch } from "../../../test/support/ab.ts";
import { pdf, pdfText } from "../../../test/support/pdf.ts";
import { benchBundle } from "../bundles.ts";
import { type CommandOptions, runCommand } from "../measure.ts";
import { ANSWER } from "../mock.ts";
import { startServer } from "../server.ts";
import { storeMemories, storeSession } from "../stored.ts";
import { type Case, type Inputs, once, type Quantity, times } from "./inputs.ts";

interface Invocation extends Omit<CommandOptions, "env"> {
  args: string[];
  /** By default all runs of a case share a new one. */
  HOME?: string;
}

/** `plan` is called before each run, and is not timed. */
function command(
  name: string,
  by: Quantity | undefined,
  plan: (inputs: Inputs, round: number) => Invocation | Promise<Invocation>,
): Case {
  async function prepare(inputs: Inputs): ReturnType<Case["prepare"]> {
    const home = scratch();
    return async (round) => {
      const { args, HOME = home, cwd = scratch(), ...options } = await plan(inputs, round);
      return runCommand([AB, ...args], { ...options, cwd, env: { ...inputs.mock.env, HOME } });
    };
  }
  return { name, by, prepare };
}

const onStore = (words: string, by: Quantity, rest: (inputs: Inputs) => string[], expect: string): Case =>
  command(`\`${words}\``, by, async (inputs) => ({
    args: [...words.split(" "), ...rest(inputs)],
    HOME: (await inputs.stored()).HOME,
    cwd: inputs.plain(),
    expect,
  }));

const onAccounts = (words: string, by: Quantity, expect: string): Case =>
  command(`\`${words}\``, by, async ({ accounted }) => ({
    args: words.split(" "),
    HOME: await accounted(),
    expect,
  }));

const prompt = (bundle: string, ...more: string[]): Invocation => ({
  args: ["agent", "--bundle", bundle, ...more, "-p", "Hello"],
  expect: ANSWER,
});

/** One for all runs, since each executable is as large as `ab`. */
const compiledFolder = once(scratch);

const compiledAgent: Case = {
  name: "A compiled agent's `-p`",
  by: "MB",
  async prepare({ heavy, mock }) {
    const [agent, env] = [join(compiledFolder(), "agent"), { ...mock.env, HOME: scratch() }];
    runCommand([AB, "compile", heavy(), "--out", agent], {});
    return async () => runCommand([agent, "-p", "Hello"], { env, cwd: scratch(), expect: ANSWER });
  },
};

function evalBundle(cases: number): string {
  const files = times(cases, (index) => [
    [`evals/case-${index}.toml`, 'prompt = "Hello"\n\n[expect]\ncontains = "Hi"\n'],
    [`evals/case-${index}.script.json`, { version: 1, turns: [{ replies: [{ text: "Hi" }] }] }],
  ]);
  return benchBundle(10, Object.fromEntries(files.flat()));
}

const UNIT_TEST = {
  "tools/sum.test.ts": 'import { expect, test } from "bun:test";\ntest("adds", () => expect(1 + 1).toBe(2));',
};

function memoryFile(count: number): string {
  const memory = (id: number): object => ({
    id,
    scope: "user",
    scopeId: "ann",
    content: `Project p${id % 5000} handles its invoices with the tool t${id % 997}.`,
  });
  return join(scratch({ "store.json": { memories: times(count, memory) } }), "store.json");
}

/** As Claude Code calls it before a command: the launcher, the bundle's hook and then its rules. */
const hookWrapper: Case = {
  name: "Hook wrapper",
  by: "skills",
  async prepare({ size }) {
    const hook = 'export default () => ({ outcome: "continue", additionalContext: "Checked" });';
    const bundle = benchBundle(size.skills, { "hooks/tool/before.ts": hook });
    const [plugin, cwd] = [scratch(), scratch()];
    const env = { HOME: scratch(), AB_BIN: AB };
    runCommand([AB, "build", bundle, "--target", "claude", "--out", plugin], { env });
    const input = JSON.stringify({ session_id: "s", cwd, tool_name: "Bash", tool_input: { command: "ls" } });
    const launch = ["sh", join(plugin, "launch.sh"), "hook", "PreToolUse"];
    return () => runCommand(launch, { env, cwd, input, expect: "Checked" });
  },
};

const serverReady = (by: Quantity, bundle: (inputs: Inputs) => string): Case => ({
  name: "`serve`, ready",
  by,
  async prepare(inputs) {
    const home = scratch();
    return async () => {
      await using server = await startServer(inputs.mock, bundle(inputs), home);
      return server.readyMs;
    };
  },
});

export const COMMANDS: Case[] = [
  command("`init`", undefined, () => ({ args: ["init", "agent"] })),
  command("`validate`", "skills", ({ skilled }) => ({ args: ["validate", skilled()] })),
  command("`validate`", "MCP servers", ({ connected }) => ({ args: ["validate", connected()] })),
  command("`validate`, a Claude Code plugin", "skills", ({ plugin }) => ({ args: ["validate", plugin()] })),
  command("`validate --probe`", "MCP servers", ({ connected }) => ({
    args: ["validate", "--probe", connected()],
  })),
  command("`inspect --json`", "skills", ({ skilled }) => ({
    args: ["inspect", "--json", skilled()],
    expect: "skill-9",
  })),
  command("`pack`", "skills", ({ skilled }) => ({ args: ["pack", skilled(), "--out", "bench.tgz"] })),
  command("`pack`", "MB", ({ heavy }) => ({ args: ["pack", heavy(), "--out", "bench.tgz"] })),
  command("Opening a new archive", "MB", ({ archive }) => ({
    args: ["validate", archive()],
    HOME: scratch(),
  })),
  command("Opening it again", "MB", ({ archive }) => ({ args: ["validate", archive()] })),
  command("`compile`", "MB", ({ heavy }) => ({
    args: ["compile", heavy(), "--out", "agent"],
    cwd: compiledFolder(),
  })),
  compiledAgent,
  command("Opening a git URL again", "MB", ({ repository }) => ({ args: ["validate", repository()] })),
  ...["claude", "codex", "portable"].map((target) =>
    command(`\`build --target ${target}\``, "skills", ({ skilled }) => ({
      args: ["build", skilled(), "--target", target, "--out", "plugin"],
    })),
  ),
  hookWrapper,
  command("`eval`", "cases", ({ size }) => ({ args: ["eval"], cwd: evalBundle(size.cases) })),
  command("`test`", undefined, () => ({ args: ["test", benchBundle(10, UNIT_TEST)] })),
  command("`mcp list`", "MCP servers", ({ connected }) => ({
    args: ["mcp", "list", "--bundle", connected()],
    expect: "server-0",
  })),
  command("`doctor`", "skills", ({ skilled }) => ({ args: ["doctor", "--bundle", skilled()] })),
  command("`memory import`", "memories", ({ size, plain }) => ({
    args: ["memory", "import", memoryFile(size.memories), "--bundle", plain()],
    HOME: scratch(),
  })),
  onStore("memory add", "memories", () => ["Prefers tabs"], "mem_"),
  onStore("memory list", "memories", () => [], "Project"),
  onStore("memory list invoices", "memories", () => [], "invoices"),
  onStore("sessions list", "sessions", () => [], "Talk"),
  onStore("sessions show", "messages", ({ size }) => [`ses_${size.messages}`], "item 4"),
  command("`sessions delete`", "messages", async ({ size }) => {
    const HOME = scratch();
    return { args: ["sessions", "delete", await storeSession(HOME, size.messages)], HOME };
  }),
  onAccounts("user list", "calls", "user-7"),
  onAccounts("user export user-7", "calls", "grep"),
  onStore("user export operator", "memories", () => [], "invoices"),
  command("`user delete`", "memories", async ({ size }) => {
    const HOME = scratch();
    await storeMemories(HOME, size.memories);
    return { args: ["user", "delete", "operator"], HOME };
  }),
  onStore("token create", "tokens", () => ["ann"], ""),
  onStore("token list", "tokens", () => [], "user-9"),
  onAccounts("audit --csv", "records", "grep"),
  onAccounts("audit --user user-7", "records", "grep"),
  onAccounts("usage", "calls", "user-7"),
  onAccounts("usage --by day --since 52w", "calls", "(all)"),
  command("`token revoke`", "tokens", async ({ stored }, round) => ({
    args: ["token", "revoke", `user-${round}`],
    HOME: (await stored()).HOME,
  })),
  command("`agent -p`", "skills", ({ skilled }) => prompt(skilled())),
  command("`agent -p`", "MCP servers", ({ connected }) => prompt(connected())),
  command("`agent -p`", "files", ({ plain, workspace }) => prompt(plain(), "--project", workspace())),
  command("`agent -p`", "memories", async ({ plain, stored }) => ({
    ...prompt(plain()),
    ...(await stored()),
  })),
  command("`agent -p --attach`", "PDF pages", ({ plain, size }) => ({
    ...prompt(plain(), "--attach", "report.pdf"),
    cwd: scratch({ "report.pdf": pdf(times(size["PDF pages"], (page) => pdfText(`Invoice ${page}`))) }),
  })),
  command("`agent -p --resume`", "messages", async ({ plain, size }) => {
    // A new copy each time, since the first turn on a long session compacts it.
    const HOME = scratch();
    return { ...prompt(plain(), "--resume", await storeSession(HOME, size.messages)), HOME };
  }),
  serverReady("skills", ({ skilled }) => skilled()),
  serverReady("MCP servers", ({ connected }) => connected()),
];
