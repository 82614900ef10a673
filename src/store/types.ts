import type { Credentials } from "../system/credentials.ts";
import type { AuditSubject, TimedEvent } from "../wire/audit.ts";
import type { Checkpoint } from "../wire/checkpoints.ts";
import type { SessionRecord, StoredEvent } from "../wire/events.ts";
import type { AuditStore, UsageStore } from "./accounts/types.ts";
import type { FileStore } from "./files.ts";
import type { RunStore } from "./runs/types.ts";
import type { Sealer } from "./sealing.ts";

/** Stored data belongs to a user of a bundle. */
export interface Tenant {
  bundle: string;
  user: string;
}

export { ANONYMOUS, OPERATOR } from "../wire/users.ts";

export interface StoredSession extends SessionRecord {
  /** The last number that it has stored or skipped; 0 at first. */
  sequence: number;
  /** `abandoned` means that a process claimed it and died. */
  state: "idle" | "running" | "abandoned";
}

export interface ClaimedSession extends StoredSession {
  bookmark?: Bookmark;
}

/** Spares a reader the log's past: folding the events after `after` over the rest gives the session's state. */
export interface Bookmark {
  after: number;
  granted: string[];
}

export interface LogRange {
  after?: number;
  through?: number;
  newestFirst?: boolean;
}

export interface AppendOptions {
  /** Gives the claim up in the same step. */
  release?: boolean;
  /** Counts only while the session has none. */
  title?: string;
  /** The project that the session works in from now on. */
  folder?: string;
  bookmark?: Bookmark;
  audit?: TimedEvent[];
}

export interface WriteOptions {
  /** False for a write that a power loss may undo. It is on the disk once any later write is. */
  durable?: boolean;
}

export interface SessionStore {
  create(record: SessionRecord, options?: WriteOptions): Promise<void>;
  get(id: string): Promise<StoredSession | undefined>;
  /** Most recently used first. */
  list(filter: Partial<Tenant> & { folder?: string }, limit: number): Promise<StoredSession[]>;
  rename(id: string, title: string): Promise<void>;
  /** With its events, its files and its session-scoped memories. */
  delete(id: string): Promise<boolean>;
  read(id: string, range?: LogRange): AsyncGenerator<StoredEvent>;
  /** Loads only the long texts that are in what `pick` gives. It sees references in their place, to pass on whole. */
  read<Picked extends object>(
    id: string,
    range: LogRange,
    pick: (event: StoredEvent) => Picked | undefined,
  ): AsyncGenerator<Picked>;
  /**
   * Takes the right to run a turn, which one process holds at a time and loses by dying.
   * Gives the session as it was before, or undefined while another live process holds it or if it is gone.
   */
  claim(id: string): Promise<ClaimedSession | undefined>;
  /** All or nothing, and only under this process's claim: otherwise it rejects with `CLAIM_LOST`. */
  append(id: string, events: StoredEvent[], options?: AppendOptions): Promise<void>;
  /** Keeps the model calls and the audit records of a turn that has no stored session. */
  account(session: AuditSubject, events: StoredEvent[], audit: TimedEvent[]): Promise<void>;
  /** Makes sure that no event gets this number. False unless the session is idle and its events are all below it. */
  skip(id: string, sequence: number): Promise<boolean>;
  /** Gives a claim up as dying would, so that whoever comes next recovers the turn. Never rejects. */
  abandon(id: string): Promise<void>;
}

export interface CheckpointStore {
  /** By default it is on the disk once any later write is. Nothing is stored for a session that is gone. */
  add(sessionId: string, checkpoint: Checkpoint, options?: WriteOptions): Promise<void>;
  keep(sessionId: string, digest: string, content: Uint8Array): Promise<void>;
  content(sessionId: string, digest: string): Promise<Buffer>;
  /** The oldest first. */
  since(sessionId: string, sequence: number): Promise<Checkpoint[]>;
}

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
  list(viewer: Viewer, limit: number): Promise<Memory[]>;
  /** Best match first, in Chinese as well as English. */
  search(viewer: Viewer, query: string, limit: number): Promise<Memory[]>;
  /** False unless the viewer sees it and it is of one of `scopes`. */
  forget(viewer: Viewer, id: string, scopes: MemoryScope[]): Promise<boolean>;
  /** Writes each heading once: never over a memory, and never again after it is forgotten. */
  seed(tenant: Tenant, seeds: Seed[]): Promise<SeedReport>;
  /** Brings outdated seeds up to date, for one user or for all, and gives how many there were. */
  reseed(filter: { bundle: string; user?: string }, seeds: Seed[]): Promise<number>;
  /** Deletes a user's seeds, and the record of those forgotten, so that `seed` writes them all anew. */
  unseed(tenant: Tenant): Promise<void>;
  /** Writes each key once, as `seed` does, or shares the tenant's own copy. Gives how many it wrote. */
  import(tenant: Tenant, memories: ImportedMemory[]): Promise<number>;
}

/** In a token's reach, it stands for the server's metrics. */
export const METRICS = "/metrics";

export interface Token {
  /** Names it in lists and logs. It is not the secret. */
  id: string;
  user: string;
  /** Its holder speaks for many people, and names the end user in each request. */
  gateway: boolean;
  createdAt: number;
  expiresAt?: number;
  /** The ids of the bundles that it is good for. Without it, it is good for all. */
  reach?: string[];
  /** Only for a browser's sign-in: what the identity provider calls the user, such as an email address. */
  signedInAs?: string;
}

export interface TokenStore {
  /** Only a hash of `secret` is kept. `user` is never `OPERATOR` and has no `:`. */
  create(
    user: string,
    options?: Partial<Pick<Token, "gateway" | "expiresAt" | "reach">>,
  ): Promise<Token & { secret: string }>;
  list(): Promise<Token[]>;
  /** Makes a browser's sign-in, which holds only for servers of the same `realm`. Drops those that have expired. */
  signIn(
    user: string,
    options: { realm: string; signedInAs: string; expiresAt: number },
  ): Promise<Token & { secret: string }>;
  /** Gives nothing for a token that has expired. With `realm` it finds only sign-ins, and without it none. */
  verify(secret: string, realm?: string): Promise<Token | undefined>;
  revoke(id: string): Promise<boolean>;
  /** Those of `ids` that no longer hold. It is one indexed query, so a server can ask every second. */
  revoked(ids: string[]): Promise<string[]>;
}

export interface ValueKey extends Tenant {
  /** Keeps one feature's values apart from another's. */
  kind: string;
  name: string;
}

export interface Versioned<T> {
  value: T;
  /** Random and new with each write, so a value that was deleted and set again does not pass for the old one. */
  revision: number;
  expiresAt?: number;
}

/** The revision of a value that does not exist. */
export const ABSENT = 0;

/** A value that has expired does not exist for any method. */
export interface ValueStore {
  get<T>(key: ValueKey): Promise<Versioned<T> | undefined>;
  /** With `revision`, writes only if that is the stored one. Gives the new revision, or undefined if it did not write. */
  set(
    key: ValueKey,
    value: unknown,
    options?: { revision?: number; expiresAt?: number },
  ): Promise<number | undefined>;
  /** Of several callers, only one gets true. */
  delete(key: ValueKey, revision?: number): Promise<boolean>;
  /** In the order of their keys. It reads no value. */
  list(filter: Partial<ValueKey>): Promise<ValueKey[]>;
}

/** Messages to the other processes on the same database. They can be lost, so the tables stay the truth. */
export interface Bus {
  publish(topic: string, message: unknown): void;
  /** Gives the function that unsubscribes. `onGap` is called when a lost connection is back. */
  subscribe(topic: string, listener: (message: unknown) => void, onGap?: () => void): () => void;
}

/** When the database cannot be reached or written, methods reject with the `Failure` `STORE_ERROR`. */
export interface Store {
  /** The file, or the URL without its password. */
  location: string;
  sessions: SessionStore;
  checkpoints: CheckpointStore;
  memories: MemoryStore;
  tokens: TokenStore;
  files: FileStore;
  audit: AuditStore;
  usage: UsageStore;
  runs: RunStore;
  values: ValueStore;
  /** The same rows, encrypted. Deleting and listing need no key. */
  sealed: ValueStore;
  /** For a secret that travels, as in a cookie or between replicas. */
  sealer: Sealer;
  credentials: Credentials;
  /** Only on a database that replicas share. */
  bus?: Bus;
  /** Rejects if the database cannot be reached, or has no room for a turn. */
  ping(): Promise<void>;
  /** Sets a little of the disk aside for `freeRoom`, in the background. For a process that stays. */
  keepRoom(): void;
  /** Runs work that deletes. It can do so on a full disk, and what it frees can then be used again. */
  freeRoom(work: () => Promise<void>): Promise<void>;
  close(): Promise<void>;
}
