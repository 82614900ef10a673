// The messages of `ab serve`'s WebSocket and stdio protocol.

import { type Static, Type } from "@sinclair/typebox";
import type { ImagePart, Usage } from "../content.ts";
import type {
  CallStage,
  Denial,
  Final,
  Interruption,
  Progress,
  Question,
  SessionRecord,
  Shortfall,
} from "../events.ts";
import type { Download, FileInfo } from "../files.ts";
import type { Run } from "./runs.ts";

export const MAX_MESSAGE_BYTES = 8 * 1024 * 1024;

const sessionId = Type.String({ minLength: 1, maxLength: 128 });

const prompt = Type.Object({
  sessionId,
  content: Type.String(),
  attachments: Type.Optional(Type.Array(Type.String({ minLength: 1, maxLength: 4096 }))),
  traceparent: Type.Optional(Type.String()),
  tracestate: Type.Optional(Type.String()),
});

/** By `type`. Each also has an `id`. */
export const CLIENT_MESSAGES = {
  auth: Type.Object({ token: Type.String() }),
  ping: Type.Object({}),
  "session-create": Type.Object({
    agent: Type.Optional(Type.String()),
    sessionType: Type.Optional(Type.Literal("agent")),
  }),
  "session-message": prompt,
  "session-steer": prompt,
  "session-answer": Type.Object({
    sessionId,
    requestId: Type.String(),
    answer: Type.Union([Type.Boolean(), Type.String()]),
    binding: Type.Optional(Type.Unknown()),
  }),
  "session-interrupt": Type.Object({ sessionId }),
  "session-resume": Type.Object({
    sessionId,
    after: Type.Optional(Type.Integer({ minimum: 0 })),
    history: Type.Optional(Type.Boolean()),
  }),
  "session-history": Type.Object({
    sessionId,
    before: Type.Optional(Type.Integer({ minimum: 0 })),
    limit: Type.Optional(Type.Integer({ minimum: 1 })),
    events: Type.Optional(Type.Boolean()),
  }),
  "session-rewind": Type.Object({
    sessionId,
    before: Type.Integer({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER }),
  }),
  "session-list": Type.Object({}),
  "session-search": Type.Object({ query: Type.String({ pattern: "\\S", maxLength: 200 }) }),
  "session-close": Type.Object({ sessionId }),
  usage: Type.Object({ days: Type.Optional(Type.Integer({ minimum: 1, maximum: 366 })) }),
  "run-list": Type.Object({
    agent: Type.Optional(Type.String()),
    trigger: Type.Optional(Type.String()),
    limit: Type.Optional(Type.Integer({ minimum: 1, maximum: 1000 })),
  }),
  "session-rename": Type.Object({ sessionId, title: Type.String({ pattern: "\\S", maxLength: 200 }) }),
  "session-delete": Type.Object({ sessionId }),
  "memory-list": Type.Object({}),
  "memory-forget": Type.Object({ memoryId: Type.String() }),
  "credential-list": Type.Object({}),
  "credential-remove": Type.Object({ credentialId: Type.String() }),
  "bundle:load": Type.Object({
    bundlePath: Type.Optional(Type.String()),
    sessionId: Type.Optional(sessionId),
  }),
  "bundle:info": Type.Object({ sessionId: Type.Optional(sessionId) }),
  "bundle:unload": Type.Object({}),
};

export type ClientType = keyof typeof CLIENT_MESSAGES;

export type ClientMessage<T extends ClientType = ClientType> = {
  [Type in T]: { id: string | number; type: Type } & Static<(typeof CLIENT_MESSAGES)[Type]>;
}[T];

export interface HistoryPage {
  history: ({
    role: "user" | "assistant";
    content: string;
    attachments?: FileInfo[];
    files?: Download[];
    sequence?: number;
  } & Shortfall)[];
  /** Present if there are earlier messages: what `session-history` takes to give them. */
  before?: number;
}

export interface AgentListing {
  id: string;
  name: string;
  description?: string;
}

export interface SessionListing extends SessionRecord {
  /** Its agent's id. */
  agent: string;
  /** Absent between turns. `waiting` means that a question is open. */
  activity?: "running" | "waiting";
}

export interface Match {
  sessionId: string;
  /** The words around the match, unless that is in the title. */
  excerpt?: string;
}

export interface MemoryListing {
  id: string;
  agent: string;
  heading?: string;
  content: string;
  createdAt: number;
}

interface DayOfUsage {
  /** In UTC, as `2030-01-31`. */
  day: string;
  tokens: number;
  costUsd: number;
  /** Calls with no known price, which `costUsd` leaves out. */
  unpricedCalls: number;
}

/** By the envelope's `type`. */
export interface Payloads {
  "session.started": { sessionId: string; sessionType: "agent"; record: SessionRecord };
  "session.resumed": HistoryPage & {
    record: SessionRecord;
    running: boolean;
    /** The running reply's text so far, when its deltas cannot be replayed. */
    partial?: string;
  };
  "session.history": HistoryPage;
  /** Whole turns. `before` gives the page before, and `session-resume` goes on after `through`. */
  "session.events": { events: (Envelope | QuestionFrame)[]; before?: number; through: number };
  "session.matches": { matches: Match[] };
  "memory.list": { memories: MemoryListing[] };
  /** The prompt or rewind with this `sequence`, and all after it, no longer count. */
  "session.rewound": { before: number };
  "session.list": {
    /** The caller. */
    user: string;
    sessions: SessionListing[];
    /** The default one, which is also the first of `agents`. */
    agent: AgentListing;
    agents: AgentListing[];
    /** Set for the operator, if an agent has schedules or webhooks. */
    hasTriggers?: true;
  };
  /** Those that are waiting come first, and then the newest. Each has its agent's id. */
  "run.list": { runs: (Run & { agent: string })[] };
  /** Nothing more comes about the session. */
  "session.deleted": Record<string, never>;
  /** `name` is absent for an OAuth login, and `server` for a secret of the bundle's own code. */
  "credential.list": { credentials: { id: string; bundle: string; server?: string; name?: string }[] };
  /** `steerId` is there if a running turn has taken a `session-steer`. */
  "command.response": { success: boolean; steerId?: string };
  /** The caller's own, today and over all bundles. `resetsAt` is in Unix milliseconds. */
  usage: { spentUsd: number; limitUsd?: number; resetsAt: number; days?: DayOfUsage[] };
  /** The prompt has been stored. */
  "turn.started": { content: string; attachments?: FileInfo[] };
  "steer.queued": Payloads["turn.started"] & { steerId: string };
  /** `reply` is the text that would have been the turn's answer, had this message not come. */
  "turn.steered": Payloads["steer.queued"] & { reply?: string };
  /** `step` is an `assistant.message`, `tool.call.started` or `tool.call.completed` of the subagent's. */
  "subagent.step": { callId: string; agent: string; step: Body };
  "assistant.delta": { token: string };
  "reasoning.delta": { token: string };
  /** The whole of what the model wrote before it called tools or was stopped. */
  "assistant.message": { content: string };
  /** The deltas of the current reply are void. */
  "model.retrying": { reason: string; delayMs: number };
  "tool.call.started": { callId: string; tool: string; args: unknown };
  "tool.call.progress": { callId: string } & Progress;
  "tool.call.completed": {
    callId: string;
    tool: string;
    result: string;
    error?: string;
    images?: ImagePart[];
    denial?: Denial;
    interrupted?: CallStage;
  };
  "file.sent": { callId: string; file: Download };
  "question.closed": { questionId: string };
  notice: { level: "info" | "warn"; message: string };
  "assistant.final": Final & { usage: Usage };
  "session.interrupted": {
    interrupted: boolean;
    wasProcessing: boolean;
    cause?: Interruption;
    usage?: Usage;
  };
  /** `usage` is there when it ends a turn that used tokens, and `summary` when the cause is the operator's to fix. */
  error: { code: string; message: string; summary?: string; usage?: Usage };
}

export type Body = { [Type in keyof Payloads]: { type: Type; payload: Payloads[Type] } }[keyof Payloads];

export type Envelope = Body & {
  version: "1.0";
  eventId: string;
  id: string;
  timestamp: number;
  sessionId: string | null;
  requestId: string | number;
  source: "ab";
  sequence: number;
  meta: Record<string, never>;
};

export interface QuestionFrame extends Omit<Question, "questionId"> {
  type: "question";
  sessionId: string;
  /** Names the question. */
  requestId: string;
  sequence: number;
}

type FlatFrame =
  | QuestionFrame
  | { id: string | number; type: "auth-result"; success: boolean }
  | { id: string | number; type: "pong"; serverTime: number }
  | { id?: string | number; type: "error"; code: string; message: string }
  | { id: string | number; type: `bundle:${string}`; ok: boolean; data?: unknown; error?: string };

export type ServerFrame = Envelope | FlatFrame;
