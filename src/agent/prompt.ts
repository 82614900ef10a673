// The part of the system prompt that differs between users. It comes last, so the rest can be cached for all.
import type { ResolvedBundle } from "../bundle/types.ts";
import type { Owner } from "../sandbox/types.ts";
import type { MemoryStore, Viewer } from "../store/types.ts";
import { describeMemory } from "../tools/builtin/memory.ts";
import type { Log } from "../wire/log.ts";
import { clip } from "../wire/text.ts";
import type { Run } from "./run.ts";

/** Seeding again is harmless, so the record of who was seeded may be dropped. */
const MAX_SEEDED_USERS = 10_000;
const MAX_MEMORIES = 200;
const MEMORY_BUDGET = 24_000;
/** One long memory must not crowd out all the others. */
const MAX_MEMORY_LENGTH = 12_000;

export async function personalPrompt({
  agent,
  owner,
  workspace,
  subagent,
  instructions,
}: Run): Promise<string> {
  const now = new Date();
  const today = new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
  const surroundings = `Today is ${today}. Your workspace, where relative paths start, is ${workspace.root}`;
  const memories = subagent ? "" : await agent.memoryPrompt(owner);
  return [memories, instructions, surroundings].filter(Boolean).join("\n\n");
}

/** Gives a user's memories for the prompt, after planting the bundle's seeds for a user who is new to it. */
export function memoryPrompter(
  bundle: ResolvedBundle,
  store: MemoryStore,
  log: Log,
): (owner: Owner) => Promise<string> {
  const seeded = new Set<string>();
  let hasWarned = false;
  return async ({ user, sessionId }) => {
    const viewer = { bundle: bundle.key, user, sessionId };
    if (bundle.memorySeed.length > 0 && !seeded.has(user)) {
      const { outdated } = await store.seed(viewer, bundle.memorySeed);
      if (seeded.size >= MAX_SEEDED_USERS) seeded.clear();
      seeded.add(user);
      if (outdated.length > 0 && !hasWarned) {
        hasWarned = true;
        log(
          "warn",
          `USER.md has changed under "${outdated.join('", "')}". \`ab memory reseed\` updates the memories.`,
        );
      }
    }
    return memorySection(store, viewer);
  };
}

/** As many memories as fit, seeds first and then the newest. */
async function memorySection(store: MemoryStore, viewer: Viewer): Promise<string> {
  const memories = await store.list(viewer, MAX_MEMORIES + 1);
  const entries: string[] = [];
  let room = MEMORY_BUDGET;
  let isWhole = memories.length <= MAX_MEMORIES;
  for (const memory of memories.slice(0, MAX_MEMORIES)) {
    const entry = clip(describeMemory(memory), MAX_MEMORY_LENGTH);
    isWhole &&= entry.length <= room && entry.length < MAX_MEMORY_LENGTH;
    if (entry.length > room) continue;
    entries.push(entry);
    room -= entry.length;
  }
  if (entries.length === 0) return "";
  if (!isWhole) entries.push("You remember more than is shown here: search with `recall`.");
  return `# What you remember\n\n${entries.join("\n\n")}`;
}
