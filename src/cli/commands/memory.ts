import { readMemoryStore, selectMemories } from "../../store/memories/chainlesschain.ts";
import { SCOPES } from "../../store/memories/rows.ts";
import { type MemoryStore, OPERATOR, type Viewer } from "../../store/types.ts";
import { Failure } from "../../wire/failure.ts";
import { clip, counted } from "../../wire/text.ts";
import { BUNDLE_FLAG, requireBundle } from "../bundle.ts";
import { type Command, command } from "../command.ts";
import { type Flags, usageError, type Values } from "../flags.ts";
import { log, print, printJson } from "../output.ts";
import { firstOf, LIMIT_FLAG, requireSession, STORED_FLAGS, withStore } from "../stored.ts";
import { printTable } from "../table.ts";

const LISTED_LENGTH = 200;

const TENANT_FLAGS = {
  ...BUNDLE_FLAG,
  user: { type: "string", valueHint: "name", description: `Whose memories (${OPERATOR})` },
  ...STORED_FLAGS,
} as const satisfies Flags;

const VIEWER_FLAGS = {
  ...TENANT_FLAGS,
  session: { type: "string", valueHint: "id", description: "Act in this session, as its user and bundle" },
} as const satisfies Flags;

const countMemories = (count: number): string => counted(count, "memory", "memories");

function asViewer<T>(
  flags: Values<typeof TENANT_FLAGS> & { session?: string },
  work: (memories: MemoryStore, viewer: Viewer) => Promise<T>,
): Promise<T> {
  return withStore(flags.store, async (store) => {
    if (flags.session !== undefined) {
      const { id, bundle, user } = await requireSession(store, flags.session, { user: flags.user });
      return work(store.memories, { bundle, user, sessionId: id });
    }
    const { resolved } = await requireBundle(flags.bundle);
    return work(store.memories, { bundle: resolved.key, user: flags.user ?? OPERATOR });
  });
}

const list = command({
  name: "list",
  description: "List what a user's agent remembers, or search it",
  flags: { query: { type: "rest", description: "Words to search for" }, ...LIMIT_FLAG, ...VIEWER_FLAGS },
  async run({ query, limit, ...flags }) {
    const found = await asViewer(flags, (memories, viewer) =>
      firstOf(limit, (count) =>
        query.length > 0 ? memories.search(viewer, query.join(" "), count) : memories.list(viewer, count),
      ),
    );
    if (flags.json) return printJson(found);
    printTable(
      found,
      {
        ID: ({ id }) => id,
        SCOPE: ({ scope }) => scope,
        CONTENT: ({ heading, content }) => clip(heading ? `${heading}: ${content}` : content, LISTED_LENGTH),
      },
      query.length > 0 ? "No memory matches." : "No memories.",
    );
  },
});

const add = command({
  name: "add",
  description: "Write a memory, and print its id",
  flags: {
    text: { type: "rest", description: "What to remember" },
    scope: { type: "string", options: SCOPES, description: "Who sees it (user, or session with --session)" },
    ...VIEWER_FLAGS,
  },
  async run({ text, ...flags }) {
    const scope = flags.scope ?? (flags.session === undefined ? "user" : "session");
    if (text.length === 0) throw usageError("TEXT is required", 'For example: ab memory add "Prefers tabs"');
    if (scope === "session" && !flags.session) throw usageError("--scope session needs --session ID");
    if (flags.user !== undefined && (scope === "agent" || scope === "global")) {
      throw usageError(`every user sees a memory of scope ${scope}`, "Leave out --user or --scope.");
    }
    const content = text.join(" ");
    const memory = await asViewer(flags, (memories, viewer) => memories.add(viewer, { scope, content }));
    if (flags.json) printJson(memory);
    else print(memory.id);
  },
});

const forget = command({
  name: "forget",
  description: "Delete a memory",
  flags: { id: { type: "positional", required: true, description: "The memory's id" }, ...VIEWER_FLAGS },
  async run({ id, ...flags }) {
    if (!(await asViewer(flags, (memories, viewer) => memories.forget(viewer, id, SCOPES)))) {
      throw new Failure("MEMORY_NOT_FOUND", `there is no memory "${id}" for this user and bundle`, {
        hint: "Give the --bundle, --user and --session with which `ab memory list` shows it.",
      });
    }
    if (flags.json) printJson({ forgotten: id });
    else print(`Forgot ${id}.`);
  },
});

const reseed = command({
  name: "reseed",
  description: "Bring the memories seeded from USER.md up to date",
  flags: { ...TENANT_FLAGS, user: { ...TENANT_FLAGS.user, description: "Only this user's (everybody's)" } },
  async run({ bundle, user, store, json }) {
    const { key, memorySeed } = (await requireBundle(bundle)).resolved;
    const result = await withStore(store, async ({ memories }) => ({
      updated: await memories.reseed({ bundle: key, user }, memorySeed),
      added: (await memories.seed({ bundle: key, user: user ?? OPERATOR }, memorySeed)).added,
    }));
    if (json) printJson(result);
    else print(`Updated ${countMemories(result.updated)} and added ${result.added}.`);
  },
});

const importFile = command({
  name: "import",
  description: "Read ChainlessChain's memory-store.json",
  flags: {
    file: { type: "positional", required: true, description: "Usually ~/.chainlesschain/memory-store.json" },
    "from-user": {
      type: "string",
      valueHint: "id",
      description: "The user in the file whose memories to take",
    },
    "from-agent": { type: "string", valueHint: "id", description: "The agent in the file (the bundle's id)" },
    shared: { type: "boolean", description: "Let every user see the file's agent and global memories" },
    ...TENANT_FLAGS,
  },
  async run({ file, shared, "from-user": fromUser, "from-agent": fromAgent, ...flags }) {
    const source = await readMemoryStore(file);
    const result = await asViewer(flags, async (store, tenant) => {
      const { memories, skipped } = selectMemories(source, { ...tenant, fromUser, fromAgent, shared });
      const imported = await store.import(tenant, memories);
      for (const [reason, count] of skipped) log("warn", `skipped ${countMemories(count)} ${reason}`);
      if (!shared && source.some(({ scope }) => scope === "agent" || scope === "global")) {
        log(
          "info",
          `Only ${tenant.user} sees them, in this bundle. --shared keeps the agent and global scopes.`,
        );
      }
      return { imported, existing: memories.length - imported, skipped: source.length - memories.length };
    });
    if (flags.json) printJson(result);
    else print(`Imported ${countMemories(result.imported)}; ${result.existing} had been imported before.`);
  },
});

export default {
  meta: { name: "memory", description: "Look after what an agent remembers" },
  subCommands: { list, add, forget, reseed, import: importFile },
} satisfies Command;
