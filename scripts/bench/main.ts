// `npm run bench -- [group ...]` measures dist/ab against a mock model. docs/performance.md gives the method.
import { cpus } from "node:os";
import { cleanUp } from "../../test/support/ab.ts";
import { figure, type Group, type Row } from "./measure.ts";

const GROUPS: Record<string, () => Promise<Group>> = {
  core: () => import("./core.ts"),
  "front-ends": () => import("./front-ends.ts"),
  agent: () => import("./agent.ts"),
  dev: () => import("./dev.ts"),
  team: () => import("./team.ts"),
  sandboxes: () => import("./sandboxes.ts"),
  prefix: () => import("./prefix.ts"),
  long: () => import("./long.ts"),
  spec: () => import("./spec.ts"),
  wide: () => import("./wide/wide.ts"),
  peers: () => import("./peers/peers.ts"),
  coding: () => import("./peers/coding.ts"),
};

/** These take minutes, so they run only when named, or with `--all`. */
const SLOW = ["team", "sandboxes", "long", "wide", "peers", "coding"];

const line = (cells: string[]): string => `| ${cells.join(" | ")} |`;

function cells({ name, value, unit, goal }: Row): string[] {
  return [name, figure(value, unit), goal === undefined ? "" : figure(goal, unit)];
}

const asked = process.argv.slice(2).map((argument) => argument.replace(/^--/, ""));
const all = Object.keys(GROUPS);
const named = asked.includes("all") ? all : asked;
const names = named.length > 0 ? named : all.filter((name) => !SLOW.includes(name));

console.log(`${cpus().length} cores, ${cpus()[0]?.model}, Bun ${Bun.version}`);
try {
  for (const name of names) {
    const load = GROUPS[name];
    if (!load) throw new Error(`There is no group "${name}". The groups are ${all.join(", ")}.`);
    const { columns = ["Measured", "Goal"], default: rows } = await load();
    console.log(`\n${line([name, ...columns])}\n|---|${"--:|".repeat(columns.length)}`);
    for await (const row of rows()) console.log(line(Array.isArray(row) ? row : cells(row)));
  }
} finally {
  await cleanUp();
}
process.exit();
