// The bundle specification's performance table. Each goal is the time that it reports, which is below its target.
import { statSync } from "node:fs";
import { readManifest } from "../../src/bundle/parts/manifest.ts";
import { readMcpConfig } from "../../src/bundle/parts/mcp-config.ts";
import { Reader } from "../../src/bundle/read/reader.ts";
import { compileAgentsMd, loadBundle, parseUserMdSeed, resolveBundle } from "../../src/index.ts";
import { openStore } from "../../src/store/open.ts";
import { AB, scratch } from "../../test/support/ab.ts";
import { benchBundle } from "./bundles.ts";
import { medianMs, type Row, runCommand, timed } from "./measure.ts";

const RUNS = 15;
const COPIES = 200;

/** Every other one is stdio, which hosted mode filters out. */
function mcpFile(count: number): object {
  const server = (name: number): object =>
    name % 2 === 0
      ? { name: `s${name}`, transport: "stdio", command: "node" }
      : { name: `s${name}`, transport: "sse", url: "https://example.com/sse" };
  return { servers: Array.from({ length: count }, (_, index) => server(index)) };
}

async function heldMegabytes(path: string): Promise<number> {
  Bun.gc(true);
  const before = process.memoryUsage().heapUsed;
  const bundles = await Promise.all(Array.from({ length: COPIES }, () => loadBundle(path)));
  const held = bundles.map((bundle) => [bundle, resolveBundle(bundle)]);
  Bun.gc(true);
  return (process.memoryUsage().heapUsed - before) / held.length / 1e6;
}

function kilobytes(cwd: string): number {
  const files = [...new Bun.Glob("**").scanSync({ cwd, absolute: true, dot: true })];
  return files.reduce((sum, file) => sum + statSync(file).size, 0) / 1000;
}

export default async function* spec(): AsyncGenerator<Row> {
  const path = benchBundle(10, { "mcp.json": mcpFile(10) });
  const ms = (name: string, goal: number, value: number): Row => ({ name, value, unit: "ms", goal });

  yield ms("Load a bundle, first call", 50, await timed(() => loadBundle(path)));
  yield ms("Load a bundle", 50, await medianMs(RUNS, () => loadBundle(path)));
  const bundle = await loadBundle(path);
  yield ms("Read and parse the TOML manifest", 5, await medianMs(RUNS, () => readManifest(new Reader(path))));
  yield ms("Compile AGENTS.md", 2, await medianMs(RUNS, () => compileAgentsMd(bundle.agentsMd)));
  yield ms("Parse USER.md", 2, await medianMs(RUNS, () => parseUserMdSeed(bundle.userMd)));

  const store = await openStore({ home: scratch() });
  const seeds = parseUserMdSeed(bundle.userMd);
  const seed = (): unknown => store.memories.seed({ bundle: "bench", user: crypto.randomUUID() }, seeds);
  yield ms("Write a seed to SQLite", 10, (await medianMs(RUNS, seed)) / seeds.length);
  await store.close();

  const filter = (): unknown =>
    resolveBundle({ ...bundle, mcpConfig: readMcpConfig(new Reader(path)) }, { mode: "hosted" });
  yield ms("Read, parse and filter 10 MCP servers", 5, await medianMs(RUNS, filter));

  yield { name: "Memory that a loaded bundle holds", value: await heldMegabytes(path), unit: "MB", goal: 1 };
  const made = scratch();
  runCommand([AB, "init", made], {});
  yield { name: "Size of the bundle from `ab init`", value: kilobytes(made), unit: "KB", goal: 50 };
  const { mcpServers } = resolveBundle(await loadBundle(benchBundle(0, { "mcp.json": mcpFile(10_000) })));
  yield { name: "MCP servers loaded, of 10,000", value: mcpServers.length, unit: "servers", goal: 10_000 };
}
