// Users' logins and secrets. A row's name says whose and what it is, and only its value is encrypted.
import type { CredentialKey, Credentials } from "../system/credentials.ts";
import { sha256 } from "../system/ids.ts";
import type { AuditEvent } from "../wire/serving/audit.ts";
import { ABSENT, type Store, type ValueKey } from "./types.ts";

const KIND = "credential";
const LOCK_KIND = "credential-lock";
/** How long others wait for a process that has died with a lock. */
const LOCK_MS = 45_000;
const POLL_MS = 50;

const FAILURES = {
  login: { kind: "login", decision: "failed" },
  renewal: { kind: "login", decision: "unrenewed" },
  revocation: { kind: "logout", decision: "unrevoked" },
} as const;

function rowOf({ user, bundle, server, address, name }: CredentialKey, kind = KIND): ValueKey {
  return { user, bundle, kind, name: JSON.stringify({ server, address, name }) };
}

export function credentialStore(store: Pick<Store, "values" | "sealed" | "sealer" | "audit">): Credentials {
  const { values, sealed, sealer, audit } = store;

  function record(key: CredentialKey, event: AuditEvent, session?: string): Promise<void> {
    const name = [key.server, key.name].filter(Boolean).join(":");
    return audit.record({ user: key.user, bundle: key.bundle, session }, { ...event, name });
  }

  async function lock(row: ValueKey): Promise<number> {
    for (;;) {
      const revision = await values.set(row, true, { revision: ABSENT, expiresAt: Date.now() + LOCK_MS });
      if (revision) return revision;
      await Bun.sleep(POLL_MS);
    }
  }

  return {
    check: sealer.check,

    read: async <T>(key: CredentialKey) => (await sealed.get<T>(rowOf(key)))?.value,

    async save(key, value, sessionId) {
      await sealed.set(rowOf(key), value);
      await record(key, { kind: "login", decision: "allowed", decidedBy: "user" }, sessionId);
    },

    async update<T>(key: CredentialKey, change: (value: T) => T | undefined) {
      for (;;) {
        const stored = await sealed.get<T>(rowOf(key));
        const changed = stored && change(stored.value);
        if (!changed || (await sealed.set(rowOf(key), changed, { revision: stored.revision }))) return;
      }
    },

    async exclusively(key, work) {
      const row = rowOf(key, LOCK_KIND);
      const revision = await lock(row);
      try {
        return await work();
      } finally {
        await values.delete(row, revision);
      }
    },

    recordFailure: (key, step, reason) => record(key, { ...FAILURES[step], details: { reason } }),

    async list(filter) {
      const rows = await values.list({ ...filter, kind: KIND });
      return rows.map(({ user, bundle, name }) => {
        const id = `cred_${sha256(JSON.stringify([user, bundle, name])).slice(0, 16)}`;
        return { id, user, bundle, ...JSON.parse(name) };
      });
    },

    async remove(key, decidedBy) {
      const existed = await values.delete(rowOf(key));
      if (existed) await record(key, { kind: "logout", decidedBy });
      return existed;
    },
  };
}
