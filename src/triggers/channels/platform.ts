// What a chat platform does for a channel. Nothing outside a platform's own folder knows its formats.
import type { Standing } from "../../bundle/types.ts";
import type { Answer } from "../../wire/events.ts";
import type { Source } from "../../wire/files.ts";

export interface Thread {
  conversation: string;
  /** Absent for the conversation's own flow of messages. */
  id?: string;
}

export interface Person {
  /** Their name in `ab`. It starts with the platform's and a colon, which no token's user can. */
  user: string;
  /** Each of these must be allowed. A member is none of them. */
  standings: Standing[];
}

export interface Address {
  /** The same each time that the platform sends it. */
  id: string;
  thread: Thread;
  sender: string;
}

interface Received extends Address {
  /** Shows a text to the sender alone. */
  whisper(text: string): Promise<void>;
}

export interface Message extends Received {
  kind: "message";
  /** Only the sender and the agent can read it. */
  isPrivate: boolean;
  /** A program wrote it, perhaps in a person's name. */
  isAutomated: boolean;
  /** Without the mention of the agent. */
  text(): Promise<string>;
  files: { name: string; source: Source }[];
  /** What else was said in the thread before it: all, or only what is new since the sender last addressed the agent. */
  earlier(extent: "all" | "new"): Promise<{ from: string; text: string }[]>;
  /** Shows the sender that it has been taken. */
  markSeen(): Promise<void>;
}

/** Replaces a card's controls with a few words. */
export type CloseCard = (outcome: string) => Promise<void>;

export interface Press extends Received {
  kind: "press";
  /** The card's, but it has been through the sender's client. */
  ticket: string;
  answer: Answer;
  close: CloseCard;
}

/** A question with its controls. Its texts are shown as they are, with no formatting. */
export interface Card {
  ticket: string;
  title: string;
  details: string;
  link?: string;
  /** Those who may answer. */
  addressees: string[];
  hasField: boolean;
  buttons: { label: string; answer: boolean | "always" }[];
}

export interface Posted {
  id: string;
  /** What the agent posted it with. A person's message has the `id` of its `Address`. */
  key?: string;
  /** One that the agent has uploaded. */
  file?: { name: string; size: number };
}

/** No text that is given to it can notify a group of people, or make the platform fetch a link. */
export interface Platform {
  /** How much of a message's room, which is 1, a text takes. Two texts take the sum. */
  sizeOf(text: string): number;
  /** Between the edits that show answers growing, over all threads. */
  editIntervalMs: number;
  /** Answers a call of the channel's webhook. Absent if it has none. */
  receive?(request: Request): Promise<Response>;
  /** Takes events until `signal` aborts. All else works before and after. */
  listen(signal: AbortSignal): void;
  /** Undefined for the agent itself, and for an account that is closed. */
  person(id: string): Promise<Person | undefined>;
  /** A message that was received before. Undefined if it has been deleted. */
  recall(address: Address): Promise<Message | undefined>;
  /** The thread's messages, the oldest first. Of a conversation's own flow, only the latest. */
  posted(thread: Thread): Promise<Posted[]>;
  /** Gives the message's id. `key` is not shown, and comes back from `posted`. */
  post(thread: Thread, key: string, markdown: string): Promise<string>;
  edit(thread: Thread, id: string, markdown: string): Promise<void>;
  remove(thread: Thread, id: string): Promise<void>;
  upload(thread: Thread, name: string, bytes: Blob): Promise<void>;
  /** With an `id`, that message is the card already, and nothing is posted. */
  ask(thread: Thread, key: string, card: Card, id?: string): Promise<CloseCard>;
}

interface Connection {
  /** The channel's own keys, with their variables expanded. */
  settings: Record<string, string>;
  /** Acknowledge only once this resolves. If it rejects, let the platform send it again. */
  accept(received: Message | Press): Promise<void>;
  warn(error: unknown): void;
  /** Called each time that the platform greets a connection that `ab` opened. */
  onConnected(): void;
}

export type Connect = (connection: Connection) => Platform;
