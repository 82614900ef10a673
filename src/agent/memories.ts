// The memories that a model is shown without having to search for them.
import type { ResolvedBundle } from "../bundle/types.ts";
import type { Owner } from "../sandbox/types.ts";
import type { Memory, MemoryStore, Viewer } from "../store/types.ts";
import { describeMemory, memoryViewer } from "../tools/builtin/memory.ts";
import type { Log } from "../wire/log.ts";
import { clip } from "../wire/text.ts";

/** Seeding again is harmless, so the record of who was seeded may be dropped. */
const MAX_SEEDED_USERS = 10_000;
const MAX_MEMORIES = 200;
const MEMORY_BUDGET = 24_000;
/** One long memory must not crowd out all the others. */
const MAX_MEMORY_LENGTH = 12_000;

export interface Shown {
  memories: Memory[];
  hasMore?: boolean;
}

export interface PromptMemories {
  /** As many as fit, seeds first and then the newest. A user who is new to the bundle gets its seeds first. */
  choose(owner: Owner): Promise<Shown>;
  get(owner: Owner, ids: string[]): Promise<Memory[]>;
  /** The chosen ones, as a section of a prompt. */
  section(owner: Owner): Promise<string>;
  /** A user who comes back after being erased is new again. */
  dismiss(user: string): void;
}

const entryOf = (memory: Memory): string => clip(describeMemory(memory), MAX_MEMORY_LENGTH);

export function memorySection({ memories, hasMore }: Shown, heading = "What you remember"): string {
  if (memories.length === 0) return "";
  const more = hasMore ? ["You remember more than is shown here: search with `recall`."] : [];
  return [`# ${heading}`, ...memories.map(entryOf), ...more].join("\n\n");
}

export function promptMemories(bundle: ResolvedBundle, store: MemoryStore, log: Log): PromptMemories {
  const seeded = new Set<string>();
  let hasWarned = false;
  const viewerOf = (owner: Owner): Viewer => memoryViewer(bundle.key, owner);

  async function seed(viewer: Viewer): Promise<void> {
    const { outdated } = await store.seed(viewer, bundle.memorySeed);
    if (seeded.size >= MAX_SEEDED_USERS) seeded.clear();
    seeded.add(viewer.user);
    if (outdated.length === 0 || hasWarned) return;
    hasWarned = true;
    const headings = outdated.join('", "');
    log("warn", `USER.md has changed under "${headings}". \`ab memory reseed\` updates the memories.`);
  }

  async function choose(owner: Owner): Promise<Shown> {
    const viewer = viewerOf(owner);
    if (bundle.memorySeed.length > 0 && !seeded.has(viewer.user)) await seed(viewer);
    const listed = await store.list(viewer, MAX_MEMORIES + 1);
    const shown: Shown = { memories: [], hasMore: listed.length > MAX_MEMORIES };
    let room = MEMORY_BUDGET;
    for (const memory of listed.slice(0, MAX_MEMORIES)) {
      const { length } = entryOf(memory);
      shown.hasMore ||= length > room || length >= MAX_MEMORY_LENGTH;
      if (length > room) continue;
      shown.memories.push(memory);
      room -= length;
    }
    return shown;
  }

  return {
    choose,
    dismiss: (user) => void seeded.delete(user),
    get: (owner, ids) => store.get(viewerOf(owner), ids),
    section: async (owner) => memorySection(await choose(owner)),
  };
}
