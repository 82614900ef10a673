// What every comparison with the peers shares.
import { join } from "node:path";
import { writeFiles } from "../../../test/support/ab.ts";
import { hostEnv } from "../../../test/support/hosts.ts";
import { figure, median } from "../measure.ts";

export const columns = ["`ab`", "Best peer", "Other peers", "Lead", "Goal", "Met"];

/** Each product's results, one for each round. */
export type Results<T> = Record<string, T[]>;

/** The first round warms the caches, and does not count. */
export async function inTurns<Entrant, T>(
  rounds: number,
  entrants: Record<string, Entrant>,
  run: (entrant: Entrant, isWarmUp: boolean) => Promise<T>,
): Promise<Results<T>> {
  const results: Results<T> = {};
  for (let round = 0; round <= rounds; round++) {
    for (const [name, entrant] of Object.entries(entrants)) {
      const result = await run(entrant, round === 0);
      if (round > 0) results[name] = [...(results[name] ?? []), result];
    }
  }
  return results;
}

/** `goal` is how many times better than the best peer `ab` should be. */
export function compare(title: string, unit: string, goal: number, results: Results<number>): string[] {
  const isRate = unit.endsWith("/s");
  const { ab = [], ...peers } = results;
  const ranked = Object.entries(peers)
    .map(([name, values]) => ({ name, value: median(values) }))
    .sort((a, b) => (isRate ? b.value - a.value : a.value - b.value));
  const [best = "", ...others] = ranked.map(({ name, value }) => `${figure(value, unit)} ${name}`);
  const ratio = median(ab) / (ranked[0]?.value ?? Number.NaN);
  const lead = isRate ? ratio : 1 / ratio;
  const verdict = [`${lead.toFixed(2)}x`, `${goal}x`, lead >= goal ? "yes" : "no"];
  return [title, figure(median(ab), unit), best, others.join(", "), ...verdict];
}

export function environment(mock: { url: string }, project: string): Record<string, string> {
  const { ANTHROPIC_AUTH_TOKEN: _, ...env } = hostEnv(mock, project);
  writeFiles(env.HOME, {
    ".pi/agent/models.json": { providers: { anthropic: { baseUrl: mock.url } } },
  });
  return {
    ...env,
    ANTHROPIC_API_KEY: "made-up-key",
    PI_OFFLINE: "1",
    LANGSMITH_TRACING: "false",
    // Node keeps compiled code between runs only when it is asked to.
    NODE_COMPILE_CACHE: join(env.HOME, "compiled"),
  };
}
