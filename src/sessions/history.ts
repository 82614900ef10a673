// What was said, for a person to read: whole even where the model now sees only a summary.
import type { SessionStore } from "../store/types.ts";
import { type Message, textOf, type UserContent } from "../wire/content.ts";
import { describeStop, isTurnEnd, type Shortfall, type StoredEvent } from "../wire/events.ts";
import type { SentFile } from "../wire/files.ts";
import { unwrapCalls } from "../wire/tools/found-tools.ts";
import { backwardSieve } from "./rewinds.ts";

/** A page ends with the message that takes it past this many characters. */
const PAGE_LENGTH = 4 * 1024 * 1024;
const PAGE_MESSAGES = 20_000;

export interface HistoryRequest {
  /** Only what lies before this sequence number. */
  before?: number;
  limit?: number;
  /** Leaves out all but the text of the user and the agent. */
  isSpoken?: boolean;
}

/** A prompt has the `sequence` that a rewind takes. */
export type PastMessage = Message &
  Shortfall & {
    sequence?: number;
    /** What the agent sent before these words. Only in a spoken history. */
    files?: SentFile[];
  };

export interface History {
  /** The oldest first. */
  messages: PastMessage[];
  /** Present if there are earlier ones. */
  before?: number;
}

function messageOf(event: StoredEvent): PastMessage | undefined {
  if (event.type === "turn.started")
    return { role: "user", content: event.content, sequence: event.sequence };
  if (event.type === "turn.steered") return { role: "user", content: event.content };
  if (event.type === "assistant.message") return { role: "assistant", content: unwrapCalls(event.content) };
  if (event.type !== "tool.call.completed") return undefined;
  const { view: _, ...result } = event.result;
  return { role: "tool", callId: event.callId, tool: event.tool, ...result };
}

/** What an event says of the reply before it. */
function verdictOf(event: StoredEvent): Shortfall | undefined {
  if (event.type === "assistant.final") return event.stop && { stop: event.stop, reason: event.reason };
  const isSetAside = isTurnEnd(event) || (event.type === "context.added" && event.isCorrection);
  return isSetAside ? { unfinished: true } : undefined;
}

/** Gives each event's message. It takes the newest first, since what follows a reply says whether it was an answer. */
function backwardReader(): (event: StoredEvent) => PastMessage | undefined {
  let verdict: Shortfall | undefined;
  return (event) => {
    const message = messageOf(event);
    const later = verdict;
    // A steer with no `reply` follows a reply only if the turn's end put it there, and that end is the verdict.
    const isAside = event.type === "turn.steered" && event.reply === undefined;
    if ((message && !isAside) || isTurnEnd(event)) verdict = undefined;
    verdict ??= verdictOf(event);
    if (!message || event.type !== "assistant.message") return message;
    if (event.stop) return { ...message, stop: event.stop, reason: later?.reason };
    if (event.unfinished) return { ...message, unfinished: true };
    return event.content.some(({ type }) => type === "tool-call") ? message : { ...message, ...later };
  };
}

/** A sentence, or nothing for a message that is whole. */
export function describeShortfall(message: PastMessage): string {
  return message.unfinished ? "This reply did not become the answer." : describeStop(message);
}

function spoken(message?: PastMessage): PastMessage | undefined {
  if (!message || message.role === "tool") return undefined;
  if (message.role === "user") {
    const content = message.content.flatMap((part): UserContent => {
      if (part.type === "file") return [{ ...part, text: undefined, pdf: undefined }];
      return part.type === "text" ? [part] : [];
    });
    return content.length > 0 ? { ...message, content } : undefined;
  }
  const content = message.content.filter((part) => part.type === "text");
  return textOf(content) || message.stop ? { ...message, content } : undefined;
}

/** Every message, the oldest first, with one turn in memory at a time. */
export async function* allMessages(
  events: AsyncIterable<StoredEvent> | StoredEvent[],
): AsyncGenerator<PastMessage> {
  const turn: StoredEvent[] = [];
  const take = (): PastMessage[] => {
    const read = backwardReader();
    return turn
      .splice(0)
      .reverse()
      .flatMap((event) => read(event) ?? [])
      .reverse();
  };
  for await (const event of events) {
    turn.push(event);
    if (isTurnEnd(event)) yield* take();
  }
  yield* take();
}

/** The latest page. */
export async function readHistory(
  store: SessionStore,
  sessionId: string,
  { before, limit = PAGE_MESSAGES, isSpoken }: HistoryRequest,
): Promise<History> {
  const range = { through: before === undefined ? undefined : before - 1, newestFirst: true };
  const read = backwardReader();
  const counts = backwardSieve();
  const entries = store.read(sessionId, range, (event) => {
    if (!counts(event)) return undefined;
    if (isSpoken && event.type === "file.sent") {
      const message: PastMessage = { role: "assistant", content: [], files: [event.file] };
      return { message, sequence: event.sequence };
    }
    const message = isSpoken ? spoken(read(event)) : read(event);
    return message && { message, sequence: event.sequence };
  });
  const messages: PastMessage[] = [];
  let length = 0;
  let oldest = 0;
  for await (const { message, sequence } of entries) {
    const later = messages.at(-1);
    if (message.files && later?.role === "assistant") {
      later.files = [...message.files, ...(later.files ?? [])];
      oldest = sequence;
      continue;
    }
    const isFull = length >= PAGE_LENGTH || messages.length >= Math.min(limit, PAGE_MESSAGES);
    if (isFull) return { messages: messages.reverse(), before: oldest };
    messages.push(message);
    length += textOf(message.content).length;
    oldest = sequence;
  }
  return { messages: messages.reverse() };
}
