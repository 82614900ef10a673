// Hands a search to a process of its own.
import { lstatSync } from "node:fs";
import { runSelf } from "../../../../system/executable.ts";
import { Failure } from "../../../../wire/failure.ts";
import type { ToolContext } from "../../../tool.ts";
import type { Place } from "../place.ts";
import type { Search } from "./search-child.ts";

const DEADLINE_MS = 30_000;

export async function runSearch(
  request: Omit<Search, "layout" | "stops" | "cache">,
  { workspace, signal }: ToolContext,
): Promise<string> {
  const { deny, ask } = workspace.policies.approval;
  const search: Search = {
    ...request,
    layout: workspace.layout(),
    stops: [...deny, ...ask],
    cache: workspace.cache,
  };
  const input = Buffer.from(JSON.stringify(search));
  const { exitCode, stdout, stderr } = await runSelf(["run-search"], input, { timeout: DEADLINE_MS, signal });
  if (exitCode === 0) return stdout;
  const problem = stderr.trim() || `The search took over ${DEADLINE_MS} ms. Simplify or narrow it.`;
  throw new Failure("SEARCH", problem);
}

/** Fails, with the nearest paths, if there is nothing at the place. */
export async function mustExist({ real, shown }: Place, context: ToolContext): Promise<void> {
  try {
    lstatSync(real);
  } catch (error) {
    // Whoever opens it names any other cause.
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") return;
    // A hint takes a process, which is worth it only for a model.
    const hint =
      context.conversation && (await runSearch({ start: real, isMissing: true }, context).catch(() => ""));
    throw new Failure("FILE", `${shown} does not exist.`, { hint });
  }
}
