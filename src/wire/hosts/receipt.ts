// What the hook wrapper tells the dev server about one run. It has no room for a payload or a path.

import { type Static, Type } from "@sinclair/typebox";
import { HOOK_EVENTS, HOST_NAMES } from "../hooks.ts";
import { closed, oneOf } from "../schema.ts";

const Text = Type.String({ minLength: 1, maxLength: 256 });
const Count = Type.Integer({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER });
const Milliseconds = Type.Number({ minimum: 0 });

/** `at` is monotonic. That `sequence` rises is for the receiver to check. */
const step = { phase: Text, sequence: Count, at: Milliseconds };

const KernelEvent = Type.Union([
  closed({ kind: Type.Literal("handler.start"), ...step }),
  closed({
    kind: Type.Literal("handler.outcome"),
    ...step,
    outcome: Text,
    /** Of a deny, as `denialNote` gives it. */
    reason: Type.Optional(Text),
    durationMs: Type.Optional(Milliseconds),
  }),
  closed({
    kind: Type.Literal("failure"),
    ...step,
    error: closed({ name: Text, code: Type.Optional(Text) }),
  }),
]);

const Lineage = Type.Union([
  closed({ state: Type.Literal("unavailable"), reason: Text }),
  closed({
    state: Type.Literal("available"),
    source: Text,
    value: closed({
      conversation: Text,
      root: Text,
      depth: Count,
      resolution: Text,
      parent: Type.Optional(Text),
    }),
  }),
]);

export const Receipt = closed({
  version: Type.Literal(1),
  execution: closed({
    event: oneOf(HOOK_EVENTS),
    executionId: Text,
    host: oneOf(["ab", ...HOST_NAMES]),
    nativeEvent: Text,
    tool: Type.Optional(Text),
  }),
  events: Type.Array(KernelEvent, { maxItems: 32 }),
  identity: closed({
    sessionId: Type.Optional(Text),
    conversationId: Type.Optional(Text),
    requestId: Type.Optional(Text),
  }),
  lineage: Lineage,
  startedAt: Type.String({
    maxLength: 256,
    pattern: "^\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d(\\.\\d+)?(Z|[+-]\\d\\d:\\d\\d)$",
  }),
  /** The host's `AGENT_BUNDLE_DEV_SESSION`, as it was. A malformed one has its own error, so any text passes here. */
  devSession: Type.Optional(Type.String({ maxLength: 256 })),
});

export type Receipt = Static<typeof Receipt>;
export type KernelEvent = Static<typeof KernelEvent>;
