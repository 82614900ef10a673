// A server's part in what other processes delete: it stops what it runs for it, and clears its own disk.
import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import {
  defaultFolder,
  discardUser,
  discardWorkspace,
  hasWorkspaces,
} from "../../sandbox/private-folders.ts";
import type { Deletion } from "../../store/deletions.ts";
import { sha256 } from "../../system/ids.ts";
import { makePrivateFolder, writePrivateFile } from "../../system/private-files.ts";
import { describeError, isFailure } from "../../wire/failure.ts";
import type { Sessions } from "../sessions.ts";
import { dismissUser, forgetSession } from "../shared.ts";

const POLL_MS = 1000;

const markOf = ({ serial, time }: Deletion): string => `${serial} ${time}`;

export class Follower {
  readonly #folder: string;
  readonly #host: string | null;
  /** Names the last deletion that this disk has been cleared of. */
  readonly #mark: string;
  /** Those whose folders are still to go, oldest first. */
  readonly #pending = new Set<Deletion>();
  /** The last deletion before this process started. For those up to it, there is nothing to stop. */
  #past?: number;
  #read = 0;
  #confirmed?: number;
  #problem?: string;
  #round?: Promise<void>;
  #timer?: Timer;
  #isClosed = false;

  constructor(private readonly sessions: Sessions) {
    const { workspacesFolder, home, store } = sessions.agents.runtime;
    this.#folder = workspacesFolder ?? defaultFolder(home);
    this.#host = workspacesFolder ? null : hostname();
    this.#mark = join(this.#folder, `cleared-${sha256(store.location).slice(0, 16)}`);
    this.#schedule(0);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    await this.#round;
  }

  #schedule(delayMs: number): void {
    if (this.#isClosed) return;
    this.#timer = setTimeout(() => {
      this.#round = this.#follow()
        .catch((error) => this.#report(error))
        .then((hasMore) => this.#schedule(hasMore ? 0 : POLL_MS));
    }, delayMs).unref();
  }

  /** True if there was news. */
  async #follow(): Promise<boolean> {
    const { deletions } = this.sessions.agents.runtime.store;
    this.#past ??= await this.#begin();
    const news = await deletions.from(this.#read + 1);
    for (const deletion of news) {
      const isLive = deletion.serial > this.#past;
      if (isLive) await this.#stop(deletion);
      // The user may have come back since, but not before this process stopped them.
      this.#pending.add(isLive ? { ...deletion, time: Date.now() } : deletion);
      this.#read = deletion.serial;
    }
    for (const deletion of this.#pending) {
      await this.#clear(deletion).then(
        () => this.#pending.delete(deletion),
        (error) => this.#report(error),
      );
    }
    const [stuck] = this.#pending;
    const done = stuck ? stuck.serial - 1 : this.#read;
    if (done !== this.#confirmed)
      await deletions.confirm({ confirmed: done, workspaces: this.#folder, host: this.#host });
    this.#confirmed = done;
    const last = news.at(-1);
    if (last && !stuck) writePrivateFile(this.#mark, markOf(last));
    return last !== undefined;
  }

  /** Goes on from the disk's mark, unless the store has been replaced since. */
  async #begin(): Promise<number> {
    const { deletions } = this.sessions.agents.runtime.store;
    const last = await deletions.last();
    const mark = await Promise.try(() => readFileSync(this.#mark, "utf8")).catch(() => "");
    const [marked] = mark ? await deletions.from(Number.parseInt(mark, 10) || 0) : [];
    if (marked && markOf(marked) === mark) this.#read = marked.serial;
    // A disk that has never held a workspace has nothing to catch up on.
    if (!hasWorkspaces(this.#folder)) this.#read = last;
    // To an export, a named folder that does not exist is on another machine.
    if (!this.#host) makePrivateFolder(this.#folder);
    // This clears away the rows of servers that have gone.
    await deletions.servers();
    return last;
  }

  async #stop({ user, bundle, sessionId }: Deletion): Promise<void> {
    const { agents, shared } = this.sessions;
    if (bundle === null || sessionId === null) await dismissUser(agents, shared, user);
    else if (await this.#isGone(sessionId)) await forgetSession(agents, shared, { id: sessionId, bundle });
  }

  async #clear({ user, bundle, sessionId, time }: Deletion): Promise<void> {
    if (bundle === null || sessionId === null) await discardUser(this.#folder, user, time);
    else if (await this.#isGone(sessionId)) await discardWorkspace(this.#folder, bundle, { user, sessionId });
  }

  /** A session can be deleted, and made again under the same id. */
  async #isGone(sessionId: string): Promise<boolean> {
    return !(await this.sessions.agents.runtime.store.sessions.get(sessionId));
  }

  /** It is tried again every second, so each problem is told once. A store that is down shows elsewhere. */
  #report(error: unknown): undefined {
    const problem = describeError(error);
    if (problem === this.#problem || isFailure(error, "STORE_ERROR")) return;
    this.#problem = problem;
    this.sessions.agents.runtime.log("error", `deleted data is still on this server's disk: ${problem}`);
  }
}
