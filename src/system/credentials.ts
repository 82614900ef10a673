// A user's logins and secrets, as MCP servers and the bundle's code need them. The store keeps them.

import type { AskSecret } from "../wire/events.ts";
import { Failure } from "../wire/failure.ts";
import type { Decider } from "../wire/serving/audit.ts";
import { MIN_MASKED_LENGTH } from "./masking.ts";

export const MAX_SECRET_LENGTH = 16_384;

export interface CredentialKey {
  user: string;
  bundle: string;
  /** Absent for a secret of the bundle's own code. */
  server?: string;
  /** A digest of where the credential is sent. */
  address?: string;
  /** Absent for an OAuth login. */
  name?: string;
}

/** Saving, failing and removing are recorded in the audit log. */
export interface Credentials {
  /** Rejects if nothing could be saved, so that nobody is asked in vain. */
  check(): Promise<void>;
  read<T>(key: CredentialKey): Promise<T | undefined>;
  save(key: CredentialKey, value: unknown, sessionId?: string): Promise<void>;
  /** Changes one that exists, unless `change` gives undefined. A removal in the meantime stands. */
  update<T>(key: CredentialKey, change: (value: T) => T | undefined): Promise<void>;
  /** Runs `work` while no other process does for this key. It must end within 45 seconds. */
  exclusively<T>(key: CredentialKey, work: () => Promise<T>): Promise<T>;
  recordFailure(key: CredentialKey, step: "login" | "renewal" | "revocation", reason: string): Promise<void>;
  /** This and `remove` work without the secret key. */
  list(filter: { user?: string; bundle?: string }): Promise<(CredentialKey & { id: string })[]>;
  remove(key: CredentialKey, decidedBy: Decider): Promise<boolean>;
}

/** Some commands have a store only for this, and most bundles never need it. */
export type OpenCredentials = () => Promise<Credentials>;

/** Who can be asked for a credential. A `ToolContext` is one. */
export interface Asker {
  sessionId?: string;
  askSecret?: AskSecret;
}

const asking = new Map<string, Promise<unknown>>();

/** Calls of one session that run side by side and lack the same thing share one question. */
export function askOnce<T>({ sessionId }: Asker, key: CredentialKey, ask: () => Promise<T>): Promise<T> {
  const id = JSON.stringify([sessionId, key]);
  return asking.getOrInsertComputed(id, () => ask().finally(() => asking.delete(id))) as Promise<T>;
}

function faultOf(secret: string): string | undefined {
  if (/\p{Cc}/u.test(secret)) return "it must be one line of text";
  const fits = secret.length >= MIN_MASKED_LENGTH && secret.length <= MAX_SECRET_LENGTH;
  return fits ? undefined : `it must have ${MIN_MASKED_LENGTH} to ${MAX_SECRET_LENGTH} characters`;
}

/** Asks for a secret and saves it. `wanter` starts the question, and names where the secret will go. */
export function askForSecret(
  credentials: Credentials,
  key: CredentialKey,
  wanter: string,
  asker: Asker,
): Promise<string> {
  return askOnce(asker, key, async () => {
    await credentials.check();
    const question = `${wanter} needs your ${key.name}. It is stored encrypted, and the model never sees it.`;
    const secret = (await asker.askSecret?.({ question }))?.trim();
    if (!secret) throw new Failure("NO_SECRET", `the user did not give ${key.name}`);
    const fault = faultOf(secret);
    if (fault) throw new Failure("NO_SECRET", `the user's ${key.name} was not stored: ${fault}`);
    await credentials.save(key, secret, asker.sessionId);
    return secret;
  });
}

/** For the model to pass on, where a question cannot be put safely. */
export const ASK_IN_CHAT =
  "That cannot be asked for safely here. Tell the user to do this once in ab's own chat, which is the page of " +
  "`ab serve` or `ab agent` in a terminal, and then to try again. Never ask for a secret in a message.";
