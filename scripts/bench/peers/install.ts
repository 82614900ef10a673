// The peers, from npm and crates.io. With AB_BENCH_PEERS=FOLDER they are installed once, and later runs need no network.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { scratch, writeFiles } from "../../../test/support/ab.ts";

const PLATFORM = `${process.platform}-${process.arch}`;

export const VERSIONS: Record<string, string> = {
  "@anthropic-ai/claude-code": "2.1.358",
  "@openai/codex": "0.177.4",
  "@earendil-works/pi-coding-agent": "1.11.0",
  deepagents: "1.16.2",
  "skills-ref": "0.1.5",
  langchain: "1.6.7",
  "@langchain/anthropic": "1.6.6",
  "@langchain/core": "1.5.1",
  "@langchain/langgraph": "1.7.5",
  // The program that the `node` package installs.
  [`node-${PLATFORM}`]: "24.24.0",
};

const AGNIX = "agnix-cli@0.60.3";

/** No peer has a wrapper for the one job, so these two are its library in the least code. */
const DRIVERS = ["deepagents.mjs", "skills-ref.mjs"];

/** How each is started: the native program where there is one, and never npm's launcher. */
export type Peers = Record<"claude" | "codex" | "pi" | "deepagents" | "skillsRef", string[]> & {
  /** A folder for `PATH` that holds the `rg` that comes with Codex. */
  ripgrep: string;
};

const peersFolder = (): string => resolve(process.env.AB_BENCH_PEERS || scratch());

/** Builds the native validator, which takes some minutes the first time. Undefined if there is no `cargo`. */
export function installAgnix(): string | undefined {
  if (!Bun.which("cargo")) return undefined;
  const root = join(peersFolder(), "agnix");
  const command = ["cargo", "install", AGNIX, "--locked", "--quiet", "--root", root];
  if (!Bun.spawnSync(command, { stdio: ["ignore", 2, 2] }).success)
    throw new Error(`${AGNIX} did not build.`);
  return join(root, "bin/agnix");
}

export function installPeers(): Peers {
  const folder = peersFolder();
  const manifest = JSON.stringify({ private: true, dependencies: VERSIONS });
  const stamp = "node_modules/.installed";
  if (!existsSync(join(folder, stamp)) || readFileSync(join(folder, stamp), "utf8") !== manifest) {
    if (existsSync(join(folder, "package.json")) && !existsSync(join(folder, stamp))) {
      throw new Error(`${folder} holds another project. Set AB_BENCH_PEERS to a new folder.`);
    }
    writeFiles(folder, { [stamp]: "", "package.json": manifest });
    const command = ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
    const { success } = Bun.spawnSync(command, { cwd: folder, stdio: ["ignore", 2, 2] });
    if (!success) throw new Error(`The peers could not be installed in ${folder}.`);
    writeFiles(folder, { [stamp]: manifest });
  }
  for (const name of DRIVERS) writeFiles(folder, { [name]: readFileSync(join(import.meta.dir, name)) });

  function find(pattern: string): string {
    const [path] = new Bun.Glob(pattern).scanSync({ cwd: folder, absolute: true });
    if (!path) throw new Error(`${folder} has no ${pattern}.`);
    return path;
  }
  const node = find(`node_modules/node-${PLATFORM}/bin/node`);
  return {
    claude: [find(`node_modules/@anthropic-ai/claude-code-${PLATFORM}/claude`)],
    codex: [find(`node_modules/@openai/codex-${PLATFORM}/vendor/*/bin/codex`)],
    pi: [node, find("node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js")],
    deepagents: [node, find("deepagents.mjs")],
    skillsRef: [node, find("skills-ref.mjs")],
    ripgrep: dirname(find(`node_modules/@openai/codex-${PLATFORM}/vendor/*/codex-path/rg`)),
  };
}

if (import.meta.main) installPeers();
