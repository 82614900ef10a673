// Folds a session's frames into what the chat shows.
import type { FileInfo } from "../../wire/files.ts";
import type { Envelope, Payloads, QuestionFrame } from "../../wire/serving/socket.ts";
import { applyToParts, type Part, withChange, withText } from "./parts.ts";

type EndType = "assistant.final" | "session.interrupted" | "error";

interface Steer {
  steerId: string;
  sequence: number;
  content: string;
  attachments?: FileInfo[];
  /** The model has yet to read it. */
  isQueued: boolean;
}

export interface Turn {
  sequence: number;
  requestId: string;
  prompt: Payloads["turn.started"];
  startedAt: number;
  parts: Part[];
  steers: Steer[];
  end?: Extract<Envelope, { type: EndType }>;
}

export interface Transcript {
  turns: Turn[];
  /** The reply that is being written, which goes after the last turn's parts. */
  draft: string;
  question?: QuestionFrame;
  /** Whose session it is. */
  user?: string;
  /** Where to resume from. */
  sequence: number;
  /** When the server handed over the draft whole. The events that it replays are older, and leave it alone. */
  draftSince: number;
}

export const EMPTY_TRANSCRIPT: Transcript = { turns: [], draft: "", sequence: 0, draftSince: 0 };

export const isRunning = ({ turns }: Transcript): boolean => turns.length > 0 && !turns.at(-1)?.end;

export function applyFrame(before: Transcript, frame: Envelope | QuestionFrame): Transcript {
  const state = { ...before, sequence: Math.max(before.sequence, frame.sequence) };
  if (frame.type === "question") {
    return { ...withParts(state, (parts) => withChange(parts, frame.approval)), question: frame };
  }

  const isReplayed = frame.timestamp <= state.draftSince;
  const draft = isReplayed ? state.draft : "";
  const { sequence } = frame;

  switch (frame.type) {
    case "session.resumed": {
      // A question that is still open is asked again.
      const resumed = { ...state, question: undefined, user: frame.payload.record.user };
      const { partial } = frame.payload;
      return partial === undefined ? resumed : { ...resumed, draft: partial, draftSince: frame.timestamp };
    }
    case "session.rewound":
      return { ...state, turns: state.turns.filter((turn) => turn.sequence < frame.payload.before) };
    case "turn.started": {
      const turn = {
        sequence,
        startedAt: frame.timestamp,
        requestId: String(frame.requestId),
        prompt: frame.payload,
      };
      return { ...state, draft, turns: [...state.turns, { ...turn, parts: [], steers: [] }] };
    }
    case "steer.queued":
      return withTurn(state, ({ steers }) => ({
        steers: [...steers, { ...frame.payload, sequence, isQueued: true }],
      }));
    case "turn.steered": {
      const { reply = "", steerId, ...prompt } = frame.payload;
      return withTurn({ ...state, draft }, ({ parts, steers }) => ({
        parts: [...withText(parts, "text", reply), { kind: "prompt", ...prompt }],
        steers: steers.map((steer) => (steer.steerId === steerId ? { ...steer, isQueued: false } : steer)),
      }));
    }
    case "assistant.delta":
      return { ...state, draft: state.draft + frame.payload.token };
    case "assistant.message":
    case "model.retrying":
      return withParts({ ...state, draft }, (parts) => applyToParts(parts, frame));
    case "question.closed":
      return state.question?.requestId === frame.payload.questionId
        ? { ...state, question: undefined }
        : state;
    case "assistant.final":
    case "session.interrupted":
    case "error": {
      // The answer to a command has these types too, but not the turn's id.
      if (state.turns.at(-1)?.requestId !== String(frame.requestId) || !isRunning(state)) return state;
      const unfinished = isReplayed ? "" : state.draft;
      const text = frame.type === "assistant.final" ? frame.payload.content : unfinished;
      const ended = { ...state, draft, question: undefined };
      return withTurn(ended, ({ parts }) => ({ parts: withText(parts, "text", text), end: frame }));
    }
    default:
      return withParts(state, (parts) => applyToParts(parts, frame));
  }
}

function withTurn(state: Transcript, change: (turn: Turn) => Partial<Turn>): Transcript {
  const turn = state.turns.at(-1);
  return turn ? { ...state, turns: state.turns.with(-1, { ...turn, ...change(turn) }) } : state;
}

const withParts = (state: Transcript, change: (parts: Part[]) => Part[]): Transcript =>
  withTurn(state, ({ parts }) => ({ parts: change(parts) }));
