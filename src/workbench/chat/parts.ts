// What a turn is made of. A subagent's steps are parts too, inside the call that started it.
import type { Approval, FileChange, Progress } from "../../wire/events.ts";
import type { Download } from "../../wire/files.ts";
import type { Body, Payloads } from "../../wire/serving/socket.ts";

export type CallPart = Payloads["tool.call.started"] & {
  kind: "call";
  steps: Part[];
  /** What its approval showed. */
  change?: FileChange;
  progress?: Progress;
  end?: Payloads["tool.call.completed"];
};

type TextKind = "text" | "reasoning" | "notice" | "retry";

export type Part =
  | CallPart
  | { kind: TextKind; text: string }
  | ({ kind: "prompt" } & Payloads["turn.started"])
  | { kind: "file"; file: Download };

export function applyToParts(parts: Part[], { type, payload }: Body): Part[] {
  switch (type) {
    case "reasoning.delta": {
      const last = parts.at(-1);
      if (last?.kind !== "reasoning") return withText(parts, "reasoning", payload.token);
      return parts.with(-1, { ...last, text: last.text + payload.token });
    }
    case "assistant.message":
      return withText(parts, "text", payload.content);
    case "model.retrying":
      // Once is enough, however many tries it takes.
      return withText(parts.at(-1)?.kind === "retry" ? parts.slice(0, -1) : parts, "retry", payload.reason);
    case "notice":
      return withText(parts, "notice", payload.message);
    case "file.sent":
      return [...parts, { kind: "file", file: payload.file }];
    case "tool.call.started":
      return [...parts, { kind: "call", steps: [], ...payload }];
    case "tool.call.progress":
      return withCall(parts, payload.callId, () => ({ progress: payload }));
    case "tool.call.completed":
      return withCall(parts, payload.callId, () => ({ end: payload }));
    case "subagent.step":
      return withCall(parts, payload.callId, ({ steps }) => ({ steps: applyToParts(steps, payload.step) }));
    default:
      return parts;
  }
}

export const withText = (parts: Part[], kind: TextKind, text: string): Part[] =>
  text ? [...parts, { kind, text }] : parts;

/** Keeps an approval's diff with its call, which may be a subagent's. */
export function withChange(parts: Part[], approval?: Approval): Part[] {
  if (!approval?.change) return parts;
  return parts.map((part) => {
    if (part.kind !== "call" || part.end) return part;
    const isAsked = part.callId === approval.callId;
    return isAsked
      ? { ...part, change: approval.change }
      : { ...part, steps: withChange(part.steps, approval) };
  });
}

function withCall(parts: Part[], callId: string, change: (call: CallPart) => Partial<CallPart>): Part[] {
  return parts.map((part) =>
    part.kind === "call" && part.callId === callId && !part.end ? { ...part, ...change(part) } : part,
  );
}
