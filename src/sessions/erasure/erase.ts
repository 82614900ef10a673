// Erases a user, whether or not servers are running. If it is cut short, it can be run again.
import { removeCredential } from "../../mcp/logins/remove.ts";
import { discardUser, discardWorkspace } from "../../sandbox/private-folders.ts";
import type { Store } from "../../store/types.ts";
import { forgetPrompts, historyPath } from "../prompt-history.ts";

const PAGE_SESSIONS = 1000;
const POLL_MS = 50;
/** For servers that make no progress. */
const PATIENCE_MS = 30_000;

export interface Disk {
  /** AB_HOME. */
  home: string;
  workspaces: string;
}

export interface Erasure {
  sessions: number;
  /** Those that were running, and have cleared their own disks. */
  servers: number;
  /** Those that are running, and have not said so. */
  silentServers: number;
  /** One for each login that could not be revoked. */
  warnings: string[];
}

export async function eraseUser(store: Store, user: string, disk: Disk): Promise<Erasure> {
  let sessions = 0;
  const warnings: string[] = [];
  await store.freeRoom(async () => {
    // The user is stopped first, so that no turn writes after the rows have gone.
    for (const token of await store.tokens.list())
      if (token.user === user) await store.tokens.revoke(token.id);
    await store.deletions.announce(user);
    await waitForServers(store);
    sessions = await deleteSessions(store, user, disk);
    for (const key of await store.credentials.list({ user })) {
      const { warning } = (await removeCredential(store.credentials, key, "operator")) ?? {};
      if (warning) warnings.push(warning);
    }
    await store.users.erase(user);
    await discardUser(disk.workspaces, user);
  });
  const servers = await waitForServers(store);
  await store.users.scrub();
  return { sessions, warnings, ...servers };
}

async function deleteSessions(store: Store, user: string, { home, workspaces }: Disk): Promise<number> {
  for (let count = 0; ; ) {
    const page = await store.sessions.list({ user }, PAGE_SESSIONS);
    if (page.length === 0) return count;
    for (const { id, bundle } of page) {
      await discardWorkspace(workspaces, bundle, { user, sessionId: id });
      forgetPrompts(historyPath(home, bundle), id);
      if (await store.sessions.delete(id)) count++;
    }
  }
}

async function waitForServers({ deletions }: Store): Promise<Pick<Erasure, "servers" | "silentServers">> {
  const last = await deletions.last();
  for (let [before, since] = ["", Date.now()]; ; await Bun.sleep(POLL_MS)) {
    const confirmed = (await deletions.servers()).map(({ confirmed }) => confirmed);
    const behind = confirmed.filter((serial) => serial < last).sort();
    if (behind.join() !== before) [before, since] = [behind.join(), Date.now()];
    if (behind.length > 0 && Date.now() - since < PATIENCE_MS) continue;
    return { servers: confirmed.length - behind.length, silentServers: behind.length };
  }
}
