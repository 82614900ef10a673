// Reads ChainlessChain's memory-store.json. No memory comes out seen by more people than the file says.

import { describeError, Failure } from "../../wire/failure.ts";
import { isRecord } from "../../wire/json.ts";
import { type ImportedMemory, MAX_MEMORY_LENGTH, type MemoryScope, OPERATOR, type Tenant } from "../types.ts";
import { SCOPES } from "./rows.ts";

const MAX_FILE_BYTES = 256 * 1024 * 1024;

/** In 1973. A smaller Unix time is in seconds. */
const FIRST_MILLISECONDS = 1e11;

export interface SourceMemory extends ImportedMemory {
  /** The session, user or agent that it is tied to. */
  scopeId: string;
  isSeed: boolean;
}

export interface Selection extends Tenant {
  fromUser?: string;
  fromAgent?: string;
  /** Keep the scopes `agent` and `global`. Otherwise they become `user`, as the file is one person's. */
  shared: boolean;
}

export async function readMemoryStore(path: string): Promise<SourceMemory[]> {
  try {
    const file = Bun.file(path);
    if (file.size > MAX_FILE_BYTES && Number.isFinite(file.size)) throw new Error("it is over 256 MiB");
    const data: unknown = Bun.JSONC.parse(
      new TextDecoder("utf-8", { fatal: true }).decode(await file.bytes()),
    );
    const entries = isRecord(data) ? data.memories : data;
    if (!Array.isArray(entries)) throw new Error('it has no "memories" list');
    return entries.map(readEntry);
  } catch (error) {
    throw new Failure("INVALID_IMPORT", `cannot import ${path}: ${describeError(error)}`, {
      hint: 'Nothing was imported. Expected UTF-8 JSON: {"memories": [{"id", "scope", "scopeId", "content"}]}',
    });
  }
}

function readEntry(entry: unknown, index: number): SourceMemory {
  const fault = (problem: string): Error => new Error(`memories[${index}] ${problem}`);
  if (!isRecord(entry)) throw fault("is not an object");
  const { id, content, category } = entry;
  const scope = SCOPES.find((name) => name === entry.scope);
  if (!scope) throw fault(`needs a "scope" of ${SCOPES.join(", ")}`);
  if (typeof content !== "string" || content.trim() === "") throw fault('needs text as its "content"');
  if (content.length > MAX_MEMORY_LENGTH) throw fault(`is over ${MAX_MEMORY_LENGTH} characters long`);
  // A date in any other form than ISO's would be a guess.
  const time = entry.createdAt ?? Date.now();
  const isDate = typeof time === "string" && /^\d{4}-\d\d-\d\d/.test(time);
  const createdAt = isDate ? Date.parse(time) : Number(time) * (Number(time) < FIRST_MILLISECONDS ? 1000 : 1);
  if (!(createdAt >= 0 && createdAt < Date.UTC(10_000, 0))) {
    throw fault('needs a Unix time or an ISO date as its "createdAt"');
  }
  const tags = [entry.tags ?? []].flat().map(String);
  const labels = new Set([category ?? "general", ...tags].filter((label) => label !== "general"));
  const scopeId = String(entry.scopeId ?? "");
  return {
    key: JSON.stringify([scope, scopeId, id ?? null, content]),
    scope,
    scopeId,
    content,
    heading: [...labels].join(", ") || undefined,
    createdAt: Math.floor(createdAt),
    isSeed: tags.includes("bundle-seed"),
  };
}

/** What belongs to this user and bundle, and how many others were left out for each reason. */
export function selectMemories(
  source: SourceMemory[],
  selection: Selection,
): { memories: ImportedMemory[]; skipped: Map<string, number> } {
  const users = [...new Set(source.filter(({ scope }) => scope === "user").map(({ scopeId }) => scopeId))];
  const onlyUser = selection.user === OPERATOR && users.length === 1 ? users[0] : undefined;
  const { fromUser = onlyUser ?? selection.user, fromAgent = selection.bundle } = selection;
  const objections: Record<MemoryScope, (scopeId: string) => string | false> = {
    session: () => "of ChainlessChain sessions, which do not exist here",
    user: (id) => id !== fromUser && `of the user "${id}", whom --from-user selects`,
    agent: (id) => id !== fromAgent && `of the agent "${id}", which --from-agent selects`,
    global: () => false,
  };
  const memories: ImportedMemory[] = [];
  const skipped = new Map<string, number>();
  for (const memory of source) {
    const reason = memory.isSeed
      ? "copied from a USER.md, which ab seeds by itself"
      : objections[memory.scope](memory.scopeId);
    if (reason) skipped.set(reason, (skipped.get(reason) ?? 0) + 1);
    else memories.push(selection.shared ? memory : { ...memory, scope: "user" });
  }
  return { memories, skipped };
}
