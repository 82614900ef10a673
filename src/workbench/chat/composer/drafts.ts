// What is in the box, for each chat. The text outlives a reload, and like the token it does not outlive its tab.
import { useSyncExternalStore } from "react";

/** The key of the chat that has no session yet. */
export const NEW_CHAT = "new";

const PREFIX = "ab-draft:";
const OWNER_KEY = "ab-drafts-of";

/** A message that has left, and that the server has not acknowledged. */
export interface Sent {
  id: string;
  text: string;
  /** The last frame that the page had seen. */
  after: number;
  files?: File[];
}

export interface Draft {
  text: string;
  files: File[];
  sent?: Sent;
  isSending?: boolean;
  /** The file that is on its way, and how much of it has gone. */
  upload?: { file: File; share: number; cancel(): void };
  error?: string;
}

const EMPTY: Draft = { text: "", files: [] };
const drafts = new Map<string, Draft>();
const listeners = new Set<() => void>();

export function draftOf(key: string): Draft {
  const draft = drafts.get(key) ?? { ...EMPTY, ...JSON.parse(sessionStorage.getItem(PREFIX + key) ?? "{}") };
  drafts.set(key, draft);
  return draft;
}

export function setDraft(key: string, draft: Draft = EMPTY): void {
  drafts.set(key, draft);
  const { text, sent } = draft;
  try {
    sessionStorage.removeItem(PREFIX + key);
    if (text)
      sessionStorage.setItem(
        PREFIX + key,
        JSON.stringify({ text, sent: sent && { ...sent, files: undefined } }),
      );
  } catch {
    // A text of megabytes does not fit there, and stays only in memory.
  }
  for (const listener of listeners) listener();
}

export const changeDraft = (key: string, change: Partial<Draft>): void =>
  setDraft(key, { ...draftOf(key), ...change });

/** Drops the drafts if they are another user's, or with no user in any case. */
export function claimDrafts(user?: string): void {
  const owner = sessionStorage.getItem(OWNER_KEY);
  sessionStorage.setItem(OWNER_KEY, user ?? "");
  if (user && (!owner || owner === user)) return;
  const stored = Object.keys(sessionStorage).filter((key) => key.startsWith(PREFIX));
  for (const key of [...drafts.keys(), ...stored.map((key) => key.slice(PREFIX.length))]) setDraft(key);
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export const useDraft = (key: string): Draft => useSyncExternalStore(subscribe, () => draftOf(key));
