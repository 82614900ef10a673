// What was said, for a person to read: whole even where the model now sees only a summary.
import type { SessionStore } from "../store/types.ts";
import { type Message, textOf } from "../wire/content.ts";
import type { StoredEvent } from "../wire/events.ts";
import { unwrapCall } from "../wire/found-tools.ts";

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

export interface History {
  /** The oldest first. */
  messages: Message[];
  /** Present if there are earlier ones. */
  before?: number;
}

export function messageOf(event: StoredEvent): Message | undefined {
  if (event.type === "turn.started") return { role: "user", content: event.content };
  if (event.type === "assistant.message") {
    const content = event.content.map((part) => (part.type === "tool-call" ? unwrapCall(part) : part));
    return { role: "assistant", content };
  }
  if (event.type !== "tool.call.completed") return undefined;
  return { role: "tool", callId: event.callId, tool: event.tool, ...event.result };
}

function spoken(message?: Message): Message | undefined {
  if (!message || message.role === "tool") return undefined;
  const content = message.content.filter((part) => part.type === "text");
  return textOf(content) ? { role: message.role, content } : undefined;
}

/** The latest page. */
export async function readHistory(
  store: SessionStore,
  sessionId: string,
  { before, limit = PAGE_MESSAGES, isSpoken }: HistoryRequest,
): Promise<History> {
  const range = { through: before === undefined ? undefined : before - 1, newestFirst: true };
  const entries = store.read(sessionId, range, (event) => {
    const message = isSpoken ? spoken(messageOf(event)) : messageOf(event);
    return message && { message, sequence: event.sequence };
  });
  const messages: Message[] = [];
  let length = 0;
  let oldest = 0;
  for await (const { message, sequence } of entries) {
    const isFull = length >= PAGE_LENGTH || messages.length >= Math.min(limit, PAGE_MESSAGES);
    if (isFull) return { messages: messages.reverse(), before: oldest };
    messages.push(message);
    length += textOf(message.content).length;
    oldest = sequence;
  }
  return { messages: messages.reverse() };
}
