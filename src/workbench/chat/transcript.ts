// Folds a session's frames into what the chat shows.
import type { Usage } from "../../wire/content.ts";
import { describeStop, type Progress } from "../../wire/events.ts";
import type { Envelope, Payloads, QuestionFrame } from "../../wire/socket.ts";

export type CallPart = Payloads["tool.call.started"] & {
  kind: "call";
  progress?: Progress;
  end?: Payloads["tool.call.completed"];
};

export type Part = CallPart | { kind: "text" | "reasoning" | "notice" | "prompt"; text: string };

export type Ending =
  { kind: "answered"; usage: Usage } | { kind: "stopped" } | { kind: "failed"; message: string };

export interface Turn {
  sequence: number;
  requestId: string;
  prompt: string;
  startedAt: number;
  parts: Part[];
  end?: Ending & { at: number };
}

export interface Transcript {
  turns: Turn[];
  /** The reply that is being written, which goes after the last turn's parts. */
  draft: string;
  question?: QuestionFrame;
  /** Where to resume from. */
  sequence: number;
  /** When the server handed over the draft whole. The events that it replays are older, and leave it alone. */
  draftSince: number;
}

export const EMPTY_TRANSCRIPT: Transcript = { turns: [], draft: "", sequence: 0, draftSince: 0 };

export function applyFrame(before: Transcript, frame: Envelope | QuestionFrame): Transcript {
  const state = { ...before, sequence: Math.max(before.sequence, frame.sequence) };
  if (frame.type === "question") return { ...state, question: frame };

  const isReplayed = frame.timestamp <= state.draftSince;
  const draft = isReplayed ? state.draft : "";
  const end = (ending: Ending, text: string): Transcript => {
    // The answer to a command has these types too, but not the turn's id.
    if (state.turns.at(-1)?.requestId !== frame.requestId) return state;
    const ended = { ...withText(state, "text", text), draft, question: undefined };
    return withTurn(ended, () => ({ end: { ...ending, at: frame.timestamp } }));
  };
  const unfinished = isReplayed ? "" : state.draft;

  switch (frame.type) {
    case "session.resumed": {
      // A question that is still open is asked again.
      const resumed = { ...state, question: undefined };
      const { partial } = frame.payload;
      return partial === undefined ? resumed : { ...resumed, draft: partial, draftSince: frame.timestamp };
    }
    case "turn.started": {
      const { sequence, timestamp: startedAt, payload } = frame;
      const turn = { sequence, startedAt, requestId: String(frame.requestId), prompt: payload.content };
      return { ...state, draft, turns: [...state.turns, { ...turn, parts: [] }] };
    }
    case "turn.steered": {
      const { reply = "", content } = frame.payload;
      return { ...withText(withText(state, "text", reply), "prompt", content), draft };
    }
    case "assistant.delta":
      return { ...state, draft: state.draft + frame.payload.token };
    case "reasoning.delta":
      return withReasoning(state, frame.payload.token);
    case "assistant.message":
      return { ...withText(state, "text", frame.payload.content), draft };
    case "model.retrying":
      return { ...withText(state, "notice", `Trying again: ${frame.payload.reason}`), draft };
    case "notice":
      return withText(state, "notice", frame.payload.message);
    case "tool.call.started":
      return withTurn(state, ({ parts }) => ({ parts: [...parts, { kind: "call", ...frame.payload }] }));
    case "tool.call.progress":
      return withCall(state, frame.payload.callId, { progress: frame.payload });
    case "tool.call.completed":
      return withCall(state, frame.payload.callId, { end: frame.payload });
    case "question.closed":
      return state.question?.requestId === frame.payload.questionId
        ? { ...state, question: undefined }
        : state;
    case "assistant.final": {
      const { content, usage, stop } = frame.payload;
      return end(
        stop ? { kind: "failed", message: describeStop(frame.payload) } : { kind: "answered", usage },
        content,
      );
    }
    case "session.interrupted":
      return end({ kind: "stopped" }, unfinished);
    case "error":
      return end({ kind: "failed", message: frame.payload.message }, unfinished);
    default:
      return state;
  }
}

function withTurn(state: Transcript, change: (turn: Turn) => Partial<Turn>): Transcript {
  const turn = state.turns.at(-1);
  return turn ? { ...state, turns: state.turns.with(-1, { ...turn, ...change(turn) }) } : state;
}

function withText(state: Transcript, kind: Exclude<Part["kind"], "call">, text: string): Transcript {
  return text ? withTurn(state, ({ parts }) => ({ parts: [...parts, { kind, text }] })) : state;
}

function withReasoning(state: Transcript, token: string): Transcript {
  const last = state.turns.at(-1)?.parts.at(-1);
  if (last?.kind !== "reasoning") return withText(state, "reasoning", token);
  return withTurn(state, ({ parts }) => ({ parts: parts.with(-1, { ...last, text: last.text + token }) }));
}

function withCall(state: Transcript, callId: string, change: Partial<CallPart>): Transcript {
  return withTurn(state, ({ parts }) => ({
    parts: parts.map((part) =>
      part.kind === "call" && part.callId === callId && !part.end ? { ...part, ...change } : part,
    ),
  }));
}
