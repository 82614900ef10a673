import type { Credentials } from "../system/credentials.ts";
import type { Checkpoint } from "../wire/checkpoints.ts";
import type { SessionRecord, StoredEvent } from "../wire/events.ts";
import type { AuditSubject, TimedEvent } from "../wire/serving/audit.ts";
import type { Tenant } from "../wire/users.ts";
import type { AuditStore, UsageStore } from "./accounts/types.ts";
import type { DeletionStore } from "./deletions.ts";
import type { Bus, Presence, WriteOptions } from "./driver.ts";
import type { FileStore } from "./files.ts";
import type { MemoryStore } from "./memories/types.ts";
import type { RunStore } from "./runs/types.ts";
import type { Sealer } from "./sealing.ts";
import type { SourceStore } from "./sources.ts";
import type { UserStore } from "./users/types.ts";
import type { ValueStore } from "./values.ts";

export { ANONYMOUS, OPERATOR, type Tenant } from "../wire/users.ts";
export type { Bus, WriteOptions } from "./driver.ts";
export * from "./memories/types.ts";
export { ABSENT, type ValueKey, type ValueStore, type Versioned } from "./values.ts";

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

export interface SessionStore {
  create(record: SessionRecord, options?: WriteOptions): Promise<void>;
  get(id: string): Promise<StoredSession | undefined>;
  /** Most recently used first. */
  list(filter: Partial<Tenant> & { folder?: string }, limit: number): Promise<StoredSession[]>;
  /** Quick, and never false for a session whose log has this text in any case. It may be true for others. */
  mayMention(id: string, text: string): Promise<boolean>;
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

/** When the database cannot be reached or written, methods reject with the `Failure` `STORE_ERROR`. */
export interface Store {
  /** The file, or the URL without its password. */
  location: string;
  sessions: SessionStore;
  checkpoints: CheckpointStore;
  memories: MemoryStore;
  tokens: TokenStore;
  files: FileStore;
  users: UserStore;
  deletions: DeletionStore;
  audit: AuditStore;
  usage: UsageStore;
  runs: RunStore;
  sources: SourceStore;
  values: ValueStore;
  /** The same rows, encrypted. Deleting and listing need no key. */
  sealed: ValueStore;
  /** For a secret that travels, as in a cookie or between replicas. */
  sealer: Sealer;
  credentials: Credentials;
  presence: Presence;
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
