import type { StoredFile } from "../files.ts";
import type { Memory } from "../memories/types.ts";

export interface User {
  name: string;
  /** What the identity provider called them at their last sign-in. */
  address?: string;
  sessions: number;
  /** The time of their last audit record. */
  seenAt?: number;
  erasedAt?: number;
}

export interface UserStore {
  /** Everybody whom the store names, erased users too. */
  list(): Promise<User[]>;
  setAddress(user: string, address: string): Promise<void>;
  files(user: string): Promise<StoredFile[]>;
  /** Not those that users share. */
  memories(user: string): AsyncGenerator<Memory & { bundle: string; sessionId?: string }>;
  /** One that is encrypted comes without its `value`. */
  values(user: string): Promise<{ bundle: string; kind: string; name: string; value?: unknown }[]>;
  /** All but the sessions, which are deleted one by one. */
  erase(user: string): Promise<void>;
  /** Takes the bytes of all that has been deleted out of the database's files, where that can be done. */
  scrub(): Promise<void>;
  /** The ids of sessions, the least recently used first. */
  unusedSince(bundle: string, time: number, limit: number): Promise<string[]>;
  /** Deletes the bundle's audit records and model calls from before `time`, and the records of no bundle. */
  forgetAccounts(bundle: string, time: number): Promise<void>;
}
