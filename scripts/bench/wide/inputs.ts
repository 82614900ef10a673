// The inputs of the wide table, in two sizes. Each is made when a case first asks for it.
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { openStore } from "../../../src/store/open.ts";
import { OPERATOR } from "../../../src/store/types.ts";
import { AB, ROOT, scratch, writeFiles } from "../../../test/support/ab.ts";
import { benchBundle, benchPlugin } from "../bundles.ts";
import { runCommand } from "../measure.ts";
import type { Mock } from "../mock.ts";
import { storeAccounts, storeMemories, storeSession } from "../stored.ts";

/** What is counted, with its small and its large number. */
export const SIZES = {
  skills: [10, 10_000],
  "MCP servers": [1, 50],
  messages: [10, 10_000],
  sessions: [10, 10_000],
  tokens: [10, 10_000],
  memories: [100, 100_000],
  calls: [100, 1_000_000],
  records: [100, 100_000],
  documents: [20, 20_000],
  files: [100, 100_000],
  lines: [100, 100_000],
  "PDF pages": [1, 500],
  KB: [1, 100],
  MB: [1, 100],
  "MB of a file": [1, 200],
  cases: [1, 200],
  schedules: [1, 1000],
  runs: [100, 100_000],
} as const;

export type Quantity = keyof typeof SIZES;

export interface Case {
  name: string;
  /** What differs between its two runs. */
  by?: Quantity;
  /** Of what a run gives, if that is not its milliseconds. */
  unit?: string;
  /** Prepares, and gives a run, which gives its own milliseconds. Nothing if the size does not apply. */
  prepare(inputs: Inputs): Promise<Run | undefined>;
}

export type Run = (round: number) => number | Promise<number>;

const FILES_PER_FOLDER = 20;
const SOURCE = "export const answer = (question) => question.length * 42; // a line of code\n".repeat(25);
const CODE = {
  "tools/echo.ts": 'export default { description: "Echoes", input: { type: "object" }, run: () => "echo" };',
  "subagents/helper.md": "---\ndescription: Helps with anything.\n---\nAnswer briefly.\n",
};

export const times = <T>(count: number, make: (index: number) => T): T[] =>
  Array.from({ length: count }, (_, index) => make(index));

export function once<T>(make: () => T): () => T {
  let made: { value: T } | undefined;
  return () => {
    made ??= { value: make() };
    return made.value;
  };
}

function workspace(files: number, lines: number): string {
  const root = scratch({
    ".gitignore": "dist/\n*.log\n",
    "long.txt": `${"One of the many lines in a long file, which is as long as most.\n".repeat(lines - 1)}Edit 0\n`,
  });
  for (let index = 0; index < files; index++) {
    const folder = Math.floor(index / FILES_PER_FOLDER);
    const isLast = index === files - 1;
    const path = `src/part-${folder % 50}/module-${folder}/${isLast ? "needle" : `file-${index}`}.js`;
    writeFiles(root, { [path]: isLast ? `${SOURCE}needle();\n` : SOURCE });
  }
  return root;
}

/** 600 words each, out of 50,000 that are as unevenly used as a language's. */
function documents(count: number): Record<string, string> {
  const word = (): string => `w${Math.floor(50_000 ** Math.random())}`;
  const paragraphs = (): string => times(10, () => times(60, word).join(" ")).join("\n\n");
  return Object.fromEntries(times(count, (index) => [`knowledge/${index % 100}/${index}.md`, paragraphs()]));
}

/** Each server has 20 tools, and `pid` is one of them. */
function mcpConfig(count: number): object {
  const names = ["pid", ...times(19, (index) => `job_${index}`)];
  const tools = names.map((name) => ({ name, description: `Does ${name}`, inputSchema: { type: "object" } }));
  const args = [join(ROOT, "test/mcp/scripted-server.ts"), JSON.stringify({ tools })];
  const servers = times(count, (index) => [`server-${index}`, { command: process.execPath, args }]);
  return { mcpServers: Object.fromEntries(servers) };
}

async function fillStore(size: Record<Quantity, number>): Promise<{ HOME: string; session: string }> {
  const HOME = scratch();
  const session = await storeSession(HOME, size.messages);
  await storeMemories(HOME, size.memories);
  const store = await openStore({ home: join(HOME, ".ab") });
  for (let index = 1; index < size.sessions; index++) {
    const record = { id: `ses_n${index}`, title: `Talk ${index}`, createdAt: index, updatedAt: index };
    await store.sessions.create({ bundle: "bench", user: OPERATOR, ...record });
  }
  for (let index = 0; index < size.tokens; index++) await store.tokens.create(`user-${index}`);
  await store.close();
  return { HOME, session };
}

export interface Inputs {
  size: Record<Quantity, number>;
  mock: Mock;
  /** Ends servers once the table is done. */
  stack: AsyncDisposableStack;
  /** Bundles: with ten skills in either size, with many skills, with many MCP servers, with large files. */
  plain(): string;
  skilled(): string;
  connected(): string;
  heavy(): string;
  /** A Claude Code plugin with as many skills as `skilled`. */
  plugin(): string;
  /** A bundle with knowledge. */
  learned(): string;
  /** Of `heavy`. */
  archive(): string;
  /** The git URL of a repository with as much in it. */
  repository(): string;
  workspace(): string;
  /** A home whose store has a long session, and many sessions, memories and tokens. */
  stored(): Promise<{ HOME: string; session: string }>;
  /** A home whose store has many model calls and audit records. */
  accounted(): Promise<string>;
}

export function inputsOf(column: 0 | 1, mock: Mock, stack: AsyncDisposableStack): Inputs {
  const entries = Object.entries(SIZES).map(([quantity, counts]) => [quantity, counts[column]]);
  const size: Inputs["size"] = Object.fromEntries(entries);
  // Random bytes do not shrink, so the archive is as large as its files.
  const assets = (): [string, Buffer][] =>
    times(size.MB, (index) => [`assets/${index}.bin`, randomBytes(1e6)]);
  const heavy = once(() => benchBundle(10, Object.fromEntries(assets())));
  return {
    size,
    mock,
    stack,
    plain: once(() => benchBundle(10, CODE)),
    skilled: once(() => benchBundle(size.skills, CODE)),
    plugin: once(() => benchPlugin(size.skills)),
    connected: once(() => benchBundle(10, { "mcp.json": mcpConfig(size["MCP servers"]) })),
    heavy,
    learned: once(() => benchBundle(10, documents(size.documents))),
    archive: once(() => {
      const path = join(scratch(), "bench.tgz");
      runCommand([AB, "pack", heavy(), "--out", path], {});
      return path;
    }),
    repository: once(() => {
      const cwd = benchBundle(10, Object.fromEntries(assets()));
      const git = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com"];
      for (const words of ["init", "add .", "commit -m Assets"])
        runCommand([...git, ...words.split(" ")], { cwd });
      return `git+file://${cwd}`;
    }),
    workspace: once(() => workspace(size.files, size.lines)),
    stored: once(() => fillStore(size)),
    accounted: once(async () => {
      const HOME = scratch();
      await storeAccounts({ home: join(HOME, ".ab") }, size);
      return HOME;
    }),
  };
}
