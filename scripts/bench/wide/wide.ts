// Every command and tool on a small input and on a very large one. AB_BENCH_ONLY=PATTERN picks rows by name.

import { figure, median } from "../measure.ts";
import { spawnMock } from "../mock.ts";
import { COMMANDS } from "./commands.ts";
import { FILES } from "./files.ts";
import { FRONTS } from "./fronts.ts";
import { type Case, type Inputs, inputsOf, SIZES } from "./inputs.ts";
import { SOCKET } from "./socket.ts";
import { TRIGGERS } from "./triggers.ts";

export const columns = ["Inputs", "Small", "Large"];

const MAX_RUNS = 7;
/** A case stops repeating once its runs have taken this long. */
const BUDGET_MS = 1500;

/** The median of the runs after the first, which warms the caches. */
async function measure({ prepare, unit = "ms" }: Case, inputs: Inputs): Promise<string> {
  const run = await prepare(inputs);
  if (!run) return "";
  await run(0);
  const results: number[] = [];
  const deadline = performance.now() + BUDGET_MS;
  do results.push(await run(results.length + 1));
  while (results.length < MAX_RUNS && performance.now() < deadline);
  return figure(median(results), unit);
}

export default async function* wide(): AsyncGenerator<string[]> {
  using mock = await spawnMock();
  await using stack = new AsyncDisposableStack();
  const [small, large] = [inputsOf(0, mock, stack), inputsOf(1, mock, stack)];
  const wanted = new RegExp(process.env.AB_BENCH_ONLY ?? "");
  for (const each of [...COMMANDS, ...SOCKET, ...FRONTS, ...FILES, ...TRIGGERS].filter(({ name }) =>
    wanted.test(name),
  )) {
    const { name, by } = each;
    const sizes = by ? `${SIZES[by].map((count) => count.toLocaleString("en")).join(" and ")} ${by}` : "";
    yield [name, sizes, await measure(each, small), by ? await measure(each, large) : ""];
  }
}
