// A long coding turn in real trees, beside the peers. AB_BENCH_ONLY=PATTERN picks among "Tree product".
import { delimiter } from "node:path";
import { median, sum } from "../measure.ts";
import { compare, environment, inTurns } from "./contest.ts";
import { installPeers, type Peers } from "./install.ts";
import { productsFor } from "./products.ts";
import { type Kind, scriptFor } from "./script.ts";
import { installTree, TREES } from "./trees.ts";
import { runTurn, ScriptedModel, type Turn } from "./turn.ts";

export { columns } from "./contest.ts";

const KINDS: Kind[] = ["rare search", "other search", "read", "edit", "command"];
const ONLY = new RegExp(process.env.AB_BENCH_ONLY ?? "");

/** A turn in one of the largest trees takes a peer ten seconds. */
const roundsFor = (tree: string): number => (["Linux", "GCC"].includes(tree) ? 1 : 3);

const mean = (values: number[]): number => sum(values) / values.length;

async function* contestIn(tree: string, root: string, peers: Peers): AsyncGenerator<string[]> {
  const script = await scriptFor(root);
  using model = new ScriptedModel();
  const env = environment(model, root);
  env.PATH = peers.ripgrep + delimiter + env.PATH;
  const products = Object.entries(productsFor(peers, root)).filter(([name]) => ONLY.test(`${tree} ${name}`));
  if (products.length === 0) return;
  // One round of the script is enough to warm the caches.
  const turns = await inTurns(roundsFor(tree), Object.fromEntries(products), (product, isWarmUp) =>
    runTurn(product, isWarmUp ? script.slice(0, 5) : script, model, { cwd: root, env }),
  );
  function row(title: string, unit: string, goal: number, pick: (turn: Turn) => number): string[] {
    const values = Object.entries(turns).map(([name, each]) => [name, each.map(pick)]);
    return compare(`${tree}, ${title}`, unit, goal, Object.fromEntries(values));
  }
  yield row("time", "ms", 2, (turn) => turn.wallMs);
  yield row("CPU", "ms", 2, (turn) => turn.cpuMs);
  yield row("peak memory", "MiB", 1, (turn) => turn.peakMiB);
  const timesOf = ({ actionMs }: Turn, kind: Kind): number[] =>
    actionMs.filter((_, index) => script[index]?.kind === kind);
  for (const kind of KINDS) yield row(kind, "ms", 1, (turn) => mean(timesOf(turn, kind)));
  // A mean includes what is done once, such as the first look at the tree.
  for (const kind of ["rare search", "command"] as const)
    yield row(`${kind}, median`, "ms", 1, (turn) => median(timesOf(turn, kind)));
}

export default async function* coding(): AsyncGenerator<string[]> {
  const peers = installPeers();
  for (const [name, fetch] of Object.entries(TREES))
    yield* contestIn(name, await installTree(name, fetch), peers);
}
