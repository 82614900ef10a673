// The readers in this process, by session, and where each looks up what it has missed.
import type { Owner } from "../sandbox/types.ts";
import type { Store, StoredSession } from "../store/types.ts";
import type { SessionEvent, StoredEvent } from "../wire/events.ts";
import { Feed, type Listener } from "./feed.ts";
import { overhear } from "./replicas.ts";
import { planResume, type Resumed } from "./resume.ts";
import type { Snapshot } from "./turn.ts";

export interface FeedsOptions {
  store: Store;
  /** Of the session's turn, wherever it runs. */
  snapshot(owner: Owner): Promise<Snapshot | undefined>;
  isLocal(sessionId: string): boolean;
}

export class Feeds {
  readonly #bySession = new Map<string, Set<Feed>>();

  constructor(private readonly options: FeedsOptions) {}

  announce(sessionId: string, event: SessionEvent): void {
    for (const feed of this.#bySession.get(sessionId) ?? []) feed.push(event);
  }

  open(owner: Owner, cursor: number, listener: Listener): Feed {
    const { sessionId } = owner;
    const { store, isLocal } = this.options;
    const feeds = this.#bySession.get(sessionId) ?? new Set();
    const stopListening = store.bus && overhear(store.bus, sessionId, (event) => feed.push(event));
    const feed: Feed = new Feed({
      cursor,
      listener,
      isLocal: () => isLocal(sessionId),
      lookUp: async (after) => {
        const { stored, snapshot } = await this.#lookUp(owner, after);
        return [...stored, ...(snapshot?.recent ?? [])];
      },
      onClose: () => {
        stopListening?.();
        if (feeds.delete(feed) && feeds.size === 0) this.#bySession.delete(sessionId);
      },
    });
    this.#bySession.set(sessionId, feeds.add(feed));
    return feed;
  }

  async resume(
    record: StoredSession,
    after: number | undefined,
    listener: Listener,
    greet: (resumed: Resumed) => void,
  ): Promise<Feed> {
    const owner = { user: record.user, sessionId: record.id };
    const feed = this.open(owner, 0, listener);
    try {
      await feed.catchUp(async () => {
        const { stored, snapshot } = await this.#lookUp(owner, 0);
        const { resumed, replay, cursor } = planResume(record, stored, snapshot, after);
        greet(resumed);
        for (const event of replay) listener(event);
        feed.cursor = cursor;
        if (resumed.running) feed.watch();
        return [];
      });
    } catch (error) {
      feed.close();
      throw error;
    }
    return feed;
  }

  /** Events that are stored but not yet announced are left to come in their turn, after the deltas before them. */
  async #lookUp(owner: Owner, after: number): Promise<{ stored: StoredEvent[]; snapshot?: Snapshot }> {
    const snapshot = await this.options.snapshot(owner);
    const events = await this.options.store.sessions.events(owner.sessionId, after);
    return {
      snapshot,
      stored: snapshot ? events.filter(({ sequence }) => sequence <= snapshot.sequence) : events,
    };
  }
}
