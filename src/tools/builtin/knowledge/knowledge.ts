// A bundle's knowledge, and the tool that searches it.
import { join } from "node:path";
import { Type } from "@sinclair/typebox";
import type { ResolvedBundle } from "../../../bundle/types.ts";
import { zoneOf } from "../../../sandbox/layout.ts";
import { realPath } from "../../../sandbox/paths.ts";
import type { Workspace } from "../../../sandbox/types.ts";
import type { KnowledgeIndex, Passage } from "../../../store/search/segment.ts";
import { runSelf } from "../../../system/executable.ts";
import { sha256 } from "../../../system/ids.ts";
import { unlessAborted } from "../../../system/waiting.ts";
import { textResult } from "../../../wire/content.ts";
import { Failure } from "../../../wire/failure.ts";
import type { Log } from "../../../wire/log.ts";
import { closed } from "../../../wire/schema.ts";
import type { Tool } from "../../tool.ts";
import { defineBuiltin } from "../define.ts";
import { keptFromReading } from "../files/place.ts";

const RESULTS = 8;
/** So that one long document does not crowd out the rest. */
const RESULTS_PER_FILE = 3;
const CANDIDATES = 100;
const DEADLINE_MS = 30 * 60_000;
const MAX_WARNINGS = 20;

export interface Knowledge {
  tool: Tool;
  /** Indexes the documents now, and not at the first search. */
  prepare(): Promise<unknown>;
  close(): Promise<void>;
}

export interface KnowledgeOptions {
  bundle: Pick<ResolvedBundle, "root" | "key">;
  home: string;
  log: Log;
}

async function openIndex(
  { bundle, home, log }: KnowledgeOptions,
  signal: AbortSignal,
): Promise<KnowledgeIndex> {
  const cache = join(home, "cache", "knowledge", sha256(bundle.key).slice(0, 16));
  const args = ["run-index", bundle.root, cache];
  const { exitCode, stdout, stderr } = await runSelf(args, Buffer.alloc(0), { timeout: DEADLINE_MS, signal });
  if (exitCode !== 0) throw new Failure("KNOWLEDGE", `knowledge/ cannot be indexed: ${stderr.trim()}`);
  const { openSegments } = await import("../../../store/search/segment.ts");
  const index = openSegments(JSON.parse(stdout));
  for (const problem of index.problems.slice(0, MAX_WARNINGS)) log("warn", problem);
  return index;
}

/** The best of what `read` would give without asking. */
function choose(found: Passage[], root: string, workspace: Workspace): Passage[] {
  const layout = workspace.layout();
  const { deny, ask } = workspace.policies.approval;
  const isKept = keptFromReading(layout.root, [...deny, ...ask]);
  const chosen: Passage[] = [];
  for (const passage of found) {
    if (chosen.filter(({ file }) => file === passage.file).length === RESULTS_PER_FILE) continue;
    const real = realPath(join(root, passage.file));
    if (isKept(real) || zoneOf(layout, real) === "hidden") continue;
    if (chosen.push(passage) === RESULTS) break;
  }
  return chosen;
}

function describe({ file, place, heading, text }: Passage, index: number): string {
  const source = [file, place, heading].filter(Boolean).join(", ");
  return `[${index + 1}] ${source}\n${text}`;
}

export function createKnowledge(options: KnowledgeOptions): Knowledge {
  const { root } = options.bundle;
  const closing = new AbortController();
  let opening: Promise<KnowledgeIndex> | undefined;

  function prepare(): Promise<KnowledgeIndex> {
    opening ??= openIndex(options, closing.signal).catch((error) => {
      opening = undefined;
      throw error;
    });
    return opening;
  }

  const tool = defineBuiltin({
    name: "search_knowledge",
    description:
      "Search your documents by their words, in the documents' language. Name the sources that you use.",
    input: closed({ query: Type.String({ description: "Key words or a question" }) }),
    parallel: true,
    async run({ query }, { workspace, signal }) {
      const index = await unlessAborted(prepare(), signal);
      const passages = choose(await index.search(query, CANDIDATES), root, workspace);
      if (passages.length === 0) return textResult("No document matches. Try other words.");
      return textResult([...passages.map(describe), `These paths start from ${root}`].join("\n\n"));
    },
  });

  return {
    tool,
    prepare,
    async close() {
      closing.abort();
      (await opening?.catch(() => undefined))?.[Symbol.dispose]();
    },
  };
}
