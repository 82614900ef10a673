// The one event stream. A session is the log of its durable events; every front end only translates them.

import type { AssistantMessage, ToolResult, Usage, UserContent } from "./content.ts";
import type { SentFile } from "./files.ts";
import type { Protocol } from "./serving/audit.ts";
import type { TurnSettings } from "./settings.ts";
import type { Credential } from "./users.ts";

export type Risk = "low" | "medium" | "high";

/** A file as it is and as a call would leave it. `before` is absent for a new file. */
export interface FileChange {
  path: string;
  before?: string;
  after: string;
}

export interface Approval {
  callId: string;
  tool: string;
  args: unknown;
  risk: Risk;
  /** Why the call has this risk, or which rule asks for it. */
  reason?: string;
  change?: FileChange;
  /** The allow rules that would permit this call: what "always" adds, and what `--allow` takes. */
  rules: string[];
}

export interface Question {
  questionId: string;
  questionType: "confirm" | "input";
  question: string;
  /** A digest of what is being asked. An answer must quote it. */
  binding: string;
  approval?: Approval;
  /** Set when a subagent asks. */
  agent?: string;
  /** The answer to this input is a secret: it is typed unseen, and never stored or shown. */
  secret?: true;
  /** A login page. The answer is the address that the browser comes back to. */
  link?: string;
}

/** What a tool asks. A personal one, such as a server's link, is not asked where others would read it. */
export type ToolQuestion = Pick<Question, "questionType" | "question"> & { isPersonal?: boolean };

/** Undefined if the user declines or does not answer. `signal` withdraws the question. */
export type AskSecret = (
  question: Pick<Question, "question" | "link">,
  signal?: AbortSignal,
) => Promise<string | undefined>;

/** `true` approves, and `"always"` approves such calls for the rest of the session. Text answers an input. */
export type Answer = boolean | string;

export const approves = (answer?: Answer): boolean => answer === true || answer === "always";

export interface Progress {
  completed?: number;
  total?: number;
  message?: string;
}

/**
 * Who refused a call. `unattended` means that it needed approval and nobody could be asked, `timeout` that nobody
 * answered, and `plan` that the turn may only read.
 */
export type Denial = "hook" | "rule" | "user" | "timeout" | "unattended" | "plan";

/** What the caller of a turn may choose. It is stored with the prompt, so that it holds after a restart. */
export interface TurnOptions extends TurnSettings {
  /** Names the subagent that answers in place of the main agent. */
  subagent?: string;
  /** The command or skill that the prompt started, whose `allowed-tools` hold. The turn sets it. */
  command?: string;
  /** Added to the system prompt, after the bundle's own. */
  instructions?: string;
  /**
   * Who sees the turn. `private` is its user alone, in a client that can take a secret, so they may be asked for a
   * login. In a `public` one others speak too, so each use of the user's own credentials needs approval.
   */
  audience?: "private" | "public";
  /** Plan mode: a call that may change anything is refused, a subagent's too. */
  readOnly?: boolean;
  /** Only the tools that these names or patterns match exist, for subagents too. */
  tools?: string[];
  /** Leaves out the tools that change memories, for subagents too. */
  writesNoMemory?: boolean;
}

/** One request to a model with its retries, by the agent, a subagent or a compaction. */
export interface ModelCall {
  /** `provider/model`. */
  model: string;
  purpose: string;
  bundleVersion: string;
  outcome: "answered" | "failed" | "stopped";
  /** What the provider had counted when the call ended. */
  usage: Usage;
  /** What a budget counted instead, because the provider left a count out. */
  estimate?: Usage;
}

/** What the model is told of its surroundings. Memories go by id, so that a forgotten one leaves no copy. */
export interface Briefing {
  date?: string;
  folder?: string;
  /** What the answer must fit, as JSON. */
  schema?: string;
  /** The project's own instructions. Empty once there are none any more. */
  project?: string;
  /** Whether plan mode is on. */
  readOnly?: boolean;
  memories: string[];
  /** The user has more memories than fit. */
  hasMore?: boolean;
}

const STOPS = {
  length: "The reply was cut off at the model's output limit",
  refusal: "The model declined to answer",
  empty: "The model's reply was empty, also when it was asked again",
  hook: "The stop hook still objects to the answer",
};

/** Why a turn's last reply is no answer. */
export type Stop = keyof typeof STOPS;

export interface Final {
  content: string;
  /** The model that wrote it. */
  model?: string;
  /** The value that `content` spells, if the turn has an output schema and the answer is whole. */
  output?: unknown;
  /** If this is set, the turn is incomplete, and must not be reported as a success. */
  stop?: Stop;
  /** The provider's or the hook's own words for `stop`. */
  reason?: string;
}

/** The `reason` of a reply that was cut off by the end of the model's context, and not by an output limit. */
export const FULL_CONTEXT = "model_context_window_exceeded";

type Stopped = { stop?: Stop | "done"; reason?: string };

/** Mistral has a word of its own. */
export const isContextFull = ({ stop, reason }: Stopped): boolean =>
  stop === "length" && (reason === FULL_CONTEXT || reason === "model_length");

/** Marks a past reply that was no answer. */
export interface Shortfall extends Pick<Final, "stop" | "reason"> {
  /** Its turn was stopped or failed before taking it, or it was sent back for not fitting the schema. */
  unfinished?: true;
}

/** A sentence, or nothing for a whole answer. */
export function describeStop({ stop, reason }: Stopped): string {
  if (isContextFull({ stop, reason })) return "The reply was cut off because the model's context is full.";
  return !stop || stop === "done" ? "" : `${STOPS[stop]}${reason ? ` (${reason})` : ""}.`;
}

/** What ended a turn that nobody asked to stop: its process died or shut down, or its user's token lapsed. */
export type Interruption = "crash" | "shutdown" | "lapse";

/** How far a call had got when its turn ended. */
export type CallStage = "waiting" | "running";

export type Ending =
  | ({ type: "assistant.final" } & Final)
  | { type: "session.interrupted"; cause?: Interruption }
  | { type: "error"; code: string; message: string };

/** Each turn ends with exactly one of these. `usage` sums its model calls, and `files` are those that it sent. */
export type TurnEnd = Ending & { usage: Usage; files?: SentFile[] };

/** A message that the user sent while a turn was running. */
export interface Steer {
  steerId: string;
  content: UserContent;
  /** What the prompt hook added to it. */
  context?: string;
}

/** What a subagent has said and done. Results are cut short. */
export type SubagentStep = Extract<
  OwnEvent,
  { type: "assistant.message" | "tool.call.started" | "tool.call.completed" }
>;

/** Stored before it is announced. A step's `callId` is the call that started the subagent. */
export type DurableEvent =
  OwnEvent | { type: "subagent.step"; callId: string; agent: string; step: SubagentStep };

type OwnEvent =
  | {
      type: "turn.started";
      content: UserContent;
      options?: TurnOptions;
      protocol?: Protocol;
      credential?: Credential;
    }
  /** It waits for the next step, or else for the turn's end. */
  | ({ type: "steer.queued" } & Steer)
  /** It has joined the conversation. `reply` is the text that would have ended the turn, had it not come. */
  | { type: "turn.steered"; steerId: string; content: UserContent; reply?: string }
  /** The first since the start or a compaction goes into the system prompt. A later one holds what is new. */
  | ({ type: "context.briefed" } & Briefing)
  | ({ type: "model.called" } & ModelCall)
  /** Text for the model that the user did not type, such as a hook's context. A correction is `ab`'s own. */
  | { type: "context.added"; text: string; isCorrection?: boolean }
  /** `summary` replaces all messages but the last `kept`. */
  | { type: "context.compacted"; summary: string; kept: number }
  | {
      type: "assistant.message";
      content: AssistantMessage["content"];
      usage: Usage;
      stop?: "length" | "refusal";
      /** The turn ended while this was being written. */
      unfinished?: true;
    }
  | { type: "tool.call.started"; callId: string; tool: string; args: unknown }
  | {
      type: "tool.call.completed";
      callId: string;
      tool: string;
      result: ToolResult;
      denial?: Denial;
      interrupted?: CallStage;
    }
  /** `location` is the path that the agent's tools take. */
  | { type: "file.sent"; callId: string; file: SentFile; location: string }
  | ({ type: "question" } & Question)
  /** `answer` is absent when the question timed out or was withdrawn. For a secret it only says if one came. */
  | { type: "question.closed"; questionId: string; answer?: Answer }
  /** Stands between turns. The conversation is again as it was just before the prompt or rewind with this number. */
  | { type: "session.rewound"; before: number }
  | TurnEnd;

/** Announced only. */
export type LiveEvent =
  | { type: "model.started"; model: string }
  | { type: "assistant.delta"; token: string }
  | { type: "reasoning.delta"; token: string }
  /** The reply failed and is asked for again, so the deltas since `model.started` are void. */
  | { type: "model.retrying"; reason: string; delayMs: number }
  /** The call is cleared, and runs now. */
  | { type: "tool.call.admitted"; callId: string; change?: FileChange }
  | ({ type: "tool.call.progress"; callId: string } & Progress)
  /** A call was denied, perhaps inside a subagent, because nobody could be asked. */
  | { type: "approval.unavailable"; tool: string; rules: string[] }
  | { type: "notice"; level: "info" | "warn"; message: string }
  /** Only uses up a sequence number. */
  | { type: "sequence.skipped" };

export type AgentEvent = DurableEvent | LiveEvent;

export type RequestId = string | number;

export interface Stamp {
  /** Rises within a session. */
  sequence: number;
  /** The caller's name for the turn. */
  requestId: RequestId;
  /** Unix milliseconds. */
  timestamp: number;
}

export type SessionEvent = AgentEvent & Stamp;
export type StoredEvent = DurableEvent & Stamp;

const LIVE: Record<LiveEvent["type"], true> = {
  "model.started": true,
  "assistant.delta": true,
  "reasoning.delta": true,
  "model.retrying": true,
  "tool.call.admitted": true,
  "tool.call.progress": true,
  "approval.unavailable": true,
  notice: true,
  "sequence.skipped": true,
};

export function isDurable<E extends AgentEvent>(event: E): event is E & DurableEvent {
  return !(event.type in LIVE);
}

export function isTurnEnd<E extends AgentEvent>(event: E): event is E & TurnEnd {
  return event.type === "assistant.final" || event.type === "session.interrupted" || event.type === "error";
}

/** Whether no turn is under way after it. */
export const leavesIdle = (event: AgentEvent): boolean =>
  isTurnEnd(event) || event.type === "session.rewound";

export interface SessionRecord {
  id: string;
  /** The key of the bundle that it belongs to. */
  bundle: string;
  user: string;
  /** The start of the first prompt; empty until there is one. */
  title: string;
  createdAt: number;
  updatedAt: number;
}
