import type { Feed, Listener } from "../../sessions/feed.ts";
import { newId } from "../../system/ids.ts";
import type { Body, ServerFrame } from "../../wire/socket.ts";
import { envelope, frameOf, SEQUENCE_SPACING } from "./frames.ts";

/** Past this, the session that the client used longest ago stops reaching it until it is used again. */
const MAX_FOLLOWED = 4096;

/** One connection's side of the conversation: what it follows, and the numbering of what it is sent. */
export class Client {
  readonly #followed = new Map<string, { feed?: Feed; sequence: number }>();
  #isClosed = false;

  constructor(private readonly write: (text: string) => void) {}

  send(frame: ServerFrame): void {
    this.write(JSON.stringify(frame));
  }

  /** An enveloped answer to one of the client's messages. */
  reply(requestId: string | number, sessionId: string | null, body: Body): void {
    const state = sessionId === null ? undefined : this.#followed.get(sessionId);
    if (state && (state.sequence + 1) % SEQUENCE_SPACING !== 0) state.sequence++;
    const sequence = state?.sequence ?? 0;
    this.send(
      envelope(body, { eventId: newId("evt"), sessionId, requestId, sequence, timestamp: Date.now() }),
    );
  }

  /** Makes replies about the session follow on from this event, or from a number that the client has seen. */
  seek(sessionId: string, sequence: number): void {
    const state = this.#followed.get(sessionId) ?? { sequence };
    state.sequence = sequence;
    this.#use(sessionId, state);
  }

  isFollowing(sessionId: string): boolean {
    const state = this.#followed.get(sessionId);
    if (state) this.#use(sessionId, state);
    return state?.feed !== undefined;
  }

  /** `open` replaces any feed that the client had for the session. */
  async follow(sessionId: string, open: (listener: Listener) => Promise<Feed>): Promise<void> {
    const earlier = this.#followed.get(sessionId);
    earlier?.feed?.close();
    if (earlier) earlier.feed = undefined;

    const feed = await open((event) => {
      const frame = frameOf(sessionId, event);
      const state = this.#followed.get(sessionId);
      if (state) state.sequence = Math.max(state.sequence, event.sequence * SEQUENCE_SPACING);
      if (frame) this.send(frame);
    });
    const sequence = Math.max(this.#followed.get(sessionId)?.sequence ?? 0, feed.cursor * SEQUENCE_SPACING);
    this.#use(sessionId, { feed, sequence });
    if (this.#isClosed) this.unfollow(sessionId);
  }

  unfollow(sessionId: string): void {
    this.#followed.get(sessionId)?.feed?.close();
    this.#followed.delete(sessionId);
  }

  /** Its turns go on without it. */
  close(): void {
    this.#isClosed = true;
    for (const sessionId of this.#followed.keys()) this.unfollow(sessionId);
  }

  #use(sessionId: string, state: { feed?: Feed; sequence: number }): void {
    this.#followed.delete(sessionId);
    this.#followed.set(sessionId, state);
    const [oldest] = this.#followed.size > MAX_FOLLOWED ? this.#followed.keys() : [];
    if (oldest) this.unfollow(oldest);
  }
}
