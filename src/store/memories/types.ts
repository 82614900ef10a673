import type { Tenant } from "../../wire/users.ts";

/**
 * `session`: one conversation. `user`: one user of one bundle. `agent`: all users of one bundle.
 * `global`: all users of all bundles.
 */
export type MemoryScope = "session" | "user" | "agent" | "global";

export interface Memory {
  id: string;
  scope: MemoryScope;
  content: string;
  /** The USER.md heading that it was seeded from, or the labels that it was imported with. */
  heading?: string;
  createdAt: number;
}

/** Who is looking: decides which memories of each scope exist for them. */
export interface Viewer extends Tenant {
  sessionId?: string;
}

/** In characters. It does not apply to seeds. */
export const MAX_MEMORY_LENGTH = 65_536;

export interface Seed {
  heading: string;
  content: string;
}

export interface ImportedMemory extends Pick<Memory, "scope" | "content" | "heading"> {
  /** Tells it from the other memories of its source. */
  key: string;
  createdAt?: number;
}

export interface SeedReport {
  added: number;
  /** Headings whose text in USER.md is no longer what was seeded, and which `reseed` would update. */
  outdated: string[];
}

export interface MemoryStore {
  /** Those of `ids` that the viewer sees, in any order. */
  get(viewer: Viewer, ids: string[]): Promise<Memory[]>;
  add(viewer: Viewer, memory: { scope: MemoryScope; content: string }): Promise<Memory>;
  /** Seeds first, then the newest. Its cost depends on `limit`, not on how many there are. */
  list(viewer: Viewer, limit: number, scopes?: MemoryScope[]): Promise<Memory[]>;
  /** Best match first, in Chinese as well as English. */
  search(viewer: Viewer, query: string, limit: number): Promise<Memory[]>;
  /** False unless the viewer sees it and it is of one of `scopes`. */
  forget(viewer: Viewer, id: string, scopes: MemoryScope[]): Promise<boolean>;
  /** All of the `session` scope. */
  forgetSession(viewer: Viewer): Promise<void>;
  /** Writes each heading once: never over a memory, and never again after it is forgotten. */
  seed(tenant: Tenant, seeds: Seed[]): Promise<SeedReport>;
  /** Brings outdated seeds up to date, for one user or for all, and gives how many there were. */
  reseed(filter: { bundle: string; user?: string }, seeds: Seed[]): Promise<number>;
  /** Deletes a user's seeds, and the record of those forgotten, so that `seed` writes them all anew. */
  unseed(tenant: Tenant): Promise<void>;
  /** Writes each key once, as `seed` does, or shares the tenant's own copy. Gives how many it wrote. */
  import(tenant: Tenant, memories: ImportedMemory[]): Promise<number>;
}
