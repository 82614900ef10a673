// A session as its log leaves it. Only the events since its bookmark are read, so its past costs nothing.

import { Conversation } from "../agent/conversation.ts";
import { nothingSpent, type Spending, type Spent, spend } from "../agent/model/budget.ts";
import type { Bookmark, ClaimedSession, SessionStore } from "../store/types.ts";
import { addUsage, type Message, NO_USAGE, type Usage } from "../wire/content.ts";
import { isTurnEnd, type RequestId, type StoredEvent, type TurnOptions } from "../wire/events.ts";
import type { SentFile } from "../wire/files.ts";
import type { Protocol } from "../wire/serving/audit.ts";
import type { Credential } from "../wire/users.ts";
import { currentEvents } from "./rewinds.ts";

export interface OpenTurn {
  requestId: RequestId;
  protocol?: Protocol;
  options?: TurnOptions;
  credential?: Credential;
  usage: Usage;
  spent: Spending;
  files?: SentFile[];
}

export class SessionState {
  /** When the session was created, which tells it from a later one with the same id. */
  createdAt?: number;
  readonly conversation: Conversation;
  /** The sequence number of the last event applied. */
  sequence: number;
  /** The turn that has events but no end. */
  turn?: OpenTurn;
  /** The number of the event that each message came from. */
  readonly #origins = new WeakMap<Message, number>();
  /** Whether the turn has logged a model call. */
  #hasCalls = false;

  constructor({ after, granted }: Bookmark = { after: 0, granted: [] }) {
    this.sequence = after;
    this.conversation = new Conversation([...granted]);
  }

  /** Brings `known` up to date, unless starting from the session's bookmark is less work. */
  static async load(
    store: SessionStore,
    session: ClaimedSession,
    known?: SessionState,
  ): Promise<SessionState> {
    const { id, bookmark, sequence } = session;
    const state = known && known.sequence >= (bookmark?.after ?? 0) ? known : new SessionState(bookmark);
    if (state.sequence === sequence) return state;
    for await (const event of store.read(id, { after: state.sequence })) {
      if (event.type === "session.rewound") return SessionState.fold(store, id, bookmark);
      state.apply(event);
    }
    return state;
  }

  /** Leaves out what has been rewound, at the price of reading the log twice. */
  static async fold(
    store: SessionStore,
    sessionId: string,
    bookmark?: Bookmark,
    through?: number,
  ): Promise<SessionState> {
    const state = new SessionState(bookmark);
    for await (const event of currentEvents(store, sessionId, { after: state.sequence, through })) {
      state.apply(event);
    }
    return state;
  }

  /** A rewind only moves `sequence`: what it sets aside must not have been applied. */
  apply(event: StoredEvent): void {
    this.sequence = event.sequence;
    if (event.type === "session.rewound") return;
    this.conversation.apply(event);
    const { messages } = this.conversation;
    // A summary goes to the front, and any other message to the end.
    const added = event.type === "context.compacted" ? messages[0] : messages.at(-1);
    if (added && !this.#origins.has(added)) this.#origins.set(added, event.sequence);

    this.turn ??= { requestId: event.requestId, usage: NO_USAGE, spent: nothingSpent(event.timestamp) };
    if (event.type === "file.sent") this.turn.files = [...(this.turn.files ?? []), event.file];
    if (event.type === "turn.started") {
      this.turn.options = event.options;
      this.turn.protocol = event.protocol;
      this.turn.credential = event.credential;
    }
    const call = this.#callOf(event);
    if (call) {
      this.turn.usage = addUsage(this.turn.usage, call.usage);
      this.turn.spent = spend(this.turn.spent, call);
    }
    if (isTurnEnd(event)) this.turn = undefined;
  }

  /** Version 1 of the log has no `model.called`, so there a reply stands for its call. */
  #callOf(event: StoredEvent): Spent | undefined {
    if (event.type === "turn.started") this.#hasCalls = false;
    if (event.type === "model.called") {
      this.#hasCalls = true;
      return event;
    }
    const isUncounted = event.type === "assistant.message" && !this.#hasCalls;
    return isUncounted ? { outcome: "answered", usage: event.usage } : undefined;
  }

  /** For between turns. It starts at the oldest message that the last compaction kept, or else at its summary. */
  bookmark(): Bookmark | undefined {
    const { messages, granted } = this.conversation;
    const origins = messages.slice(0, 2).map((message) => this.#origins.get(message) ?? 0);
    const after = Math.min(...origins, this.sequence) - 1;
    return after > 0 ? { after, granted } : undefined;
  }
}
