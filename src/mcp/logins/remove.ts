// Removing a login also revokes its tokens at the provider (RFC 7009), so that a copy in a backup is of no use.
import type { CredentialKey, Credentials } from "../../system/credentials.ts";
import { describeError } from "../../wire/failure.ts";
import type { Decider } from "../../wire/serving/audit.ts";
import type { Login } from "./stored.ts";

export interface Removal {
  /** Says why the provider may still accept the login's tokens. */
  warning?: string;
}

/** It is removed even if it cannot be revoked. Gives nothing if it was not there. */
export async function removeCredential(
  credentials: Credentials,
  key: CredentialKey,
  decidedBy: Decider,
): Promise<Removal | undefined> {
  // A secret is the user's own token, which they may use elsewhere too.
  if (key.name !== undefined) return (await credentials.remove(key, decidedBy)) ? {} : undefined;
  // A renewal that is under way would leave new tokens behind.
  const removed = await credentials.exclusively(key, async () => {
    const reading = credentials.read<Login>(key);
    await Promise.allSettled([reading]);
    return (await credentials.remove(key, decidedBy)) && { reading };
  });
  if (!removed) return undefined;
  try {
    const login = await removed.reading;
    if (login) await (await import("./revoke.ts")).revoke(login.grant);
    return {};
  } catch (error) {
    const reason = describeError(error).replace(/\n.*/s, "");
    await credentials.recordFailure(key, "revocation", reason);
    return {
      warning: `the login to "${key.server}" is deleted, but was not revoked at its provider: ${reason}`,
    };
  }
}
