// `ab` beside the leading peers, on one mock. They take turns, so that a busy moment falls on all alike.
// Only `ab` loads instructions, skills and memories for its prompts; the peers start with none.
import { join } from "node:path";
import { AB, scratch } from "../../../test/support/ab.ts";
import { benchBundle, benchPlugin } from "../bundles.ts";
import { peakMemory, runCommand } from "../measure.ts";
import { ANSWER, spawnMock } from "../mock.ts";
import { compare, environment, inTurns } from "./contest.ts";
import { installAgnix, installPeers, type Peers } from "./install.ts";
import { type Served, serve, servers } from "./servers.ts";

export { columns } from "./contest.ts";

interface Setting {
  peers: Peers;
  agnix?: string;
  env: Record<string, string>;
  cwd: string;
}

async function* onePrompt({ peers, env, cwd }: Setting): AsyncGenerator<string[]> {
  const model = "claude-sonnet-4-6";
  const commands = {
    ab: [AB, "agent", "--bundle", benchBundle(), "-p", "Hello"],
    "Claude Code": [...peers.claude, "--bare", "--model", model, "-p", "Hello"],
    Codex: [...peers.codex, "exec", "--skip-git-repo-check", "Hello"],
    pi: [...peers.pi, "--model", `anthropic/${model}`, "-p", "Hello"],
  };
  const options = { env, cwd, expect: ANSWER };
  const times = await inTurns(11, commands, async (command) => runCommand(command, options));
  yield compare("One prompt, time", "ms", 5, times);
  const peaks = await inTurns(3, commands, (command) => peakMemory(command, options));
  yield compare("One prompt, peak memory", "MiB", 3, peaks);
}

const SERVER_ROWS: [key: keyof Served, title: string, unit: string, goal: number][] = [
  ["ready", "Server ready, time", "ms", 3],
  ["idle", "Server ready, idle memory", "MiB", 2],
  ["turnsPerSecond", "50 sessions x 4 turns, rate", "turns/s", 20],
  ["firstTokenP99", "50 sessions x 4 turns, p99 first token", "ms", 10],
  ["after", "50 sessions x 4 turns, memory after", "MiB", 3],
];

async function* serving({ peers, env, cwd }: Setting): AsyncGenerator<string[]> {
  const lives = await inTurns(5, servers(peers, benchBundle()), (server, isWarmUp) =>
    serve(server, env, cwd, isWarmUp ? 1 : 50),
  );
  for (const [key, title, unit, goal] of SERVER_ROWS) {
    const values = Object.entries(lives).map(([name, served]) => [name, served.map((life) => life[key])]);
    yield compare(title, unit, goal, Object.fromEntries(values));
  }
}

async function validation(
  { peers, agnix, env, cwd }: Setting,
  skills: number,
  goal: number,
): Promise<string[]> {
  const plugin = benchPlugin(skills);
  const checks: Record<string, [command: string[], expect: string]> = {
    ab: [[AB, "validate", benchBundle(skills)], `${skills} skills`],
    "Claude Code": [[...peers.claude, "plugin", "validate", plugin], "Validation passed"],
    "skills-ref": [[...peers.skillsRef, join(plugin, "skills")], `${skills} valid`],
  };
  // agnix looks for settings in each folder above a skill, up to a repository's root. This keeps that short.
  runCommand(["git", "init", plugin], {});
  if (agnix) checks.agnix = [[agnix, "--format", "json", plugin], `"files_checked": ${skills + 1},`];
  const times = await inTurns(11, checks, async ([command, expect]) =>
    runCommand(command, { env, cwd, expect }),
  );
  return compare(`\`validate\`, ${skills.toLocaleString("en")} skills`, "ms", goal, times);
}

/**
 * How much of a program Linux maps at once depends on how it came into the page cache: one that was just written
 * has a fifth more resident. So each is dropped from the cache, and its warm-up run reads it from the disk.
 */
function dropFromCache(program: string): void {
  runCommand(["sync", program], {});
  runCommand(["dd", `if=${program}`, "iflag=nocache", "count=0"], {});
}

export default async function* sideBySide(): AsyncGenerator<string[]> {
  const peers = installPeers();
  const agnix = installAgnix();
  if (!agnix) console.error("agnix is left out, since building it takes cargo.");
  for (const program of [AB, peers.claude[0], peers.codex[0], peers.pi[0], agnix])
    if (program) dropFromCache(program);
  using mock = await spawnMock();
  const cwd = scratch();
  const setting = { peers, agnix, cwd, env: environment(mock, cwd) };
  yield* onePrompt(setting);
  yield* serving(setting);
  yield await validation(setting, 10, 6);
  yield await validation(setting, 1000, 10);
}
