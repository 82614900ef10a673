// What an agent does, as nested spans. The dev trace, the audit log, telemetry and evals only listen.
import type { ResolvedBundle } from "../bundle/types.ts";
import type { ModelReply, ModelRequest, Tap } from "../models/model.ts";
import type { Owner } from "../sandbox/types.ts";
import type { Tool } from "../tools/tool.ts";
import type { ToolCall, ToolResult, Usage } from "../wire/content.ts";
import type { Answer, Denial, Question, RequestId, TurnEnd } from "../wire/events.ts";
import type { HookFacts, HookName, HookResult } from "../wire/hooks.ts";
import type { Decider, Protocol } from "../wire/serving/audit.ts";
import type { TraceContext } from "../wire/serving/trace.ts";

interface TurnFacts {
  requestId: RequestId;
  protocol?: Protocol;
  /** Where the caller's trace stands. */
  trace?: TraceContext;
  bundle: ResolvedBundle;
}

/** What is known of each kind of span as it starts, and what it ends with. */
interface Kinds {
  turn: [facts: TurnFacts, outcome: TurnEnd];
  /**
   * `usage` grows while the call runs, so that it is known however the call ends. `failure` is set as it fails.
   * An observer sets `tap` to see the bytes of each attempt.
   */
  model: [
    facts: { model: string; request: ModelRequest; usage: Usage; failure?: unknown; tap?: Tap },
    outcome: ModelReply,
  ];
  retry: [facts: { reason: string; delayMs: number }, outcome: never];
  compaction: [facts: { kept: number }, outcome: { summary: string }];
  /** `origin` is absent if there is no such tool. */
  tool: [
    facts: { call: ToolCall; origin?: Tool["origin"] },
    outcome: { result: ToolResult; denial?: Denial; hasHookFailed?: boolean },
  ];
  /** The moment at which a tool call is cleared, with the arguments that it runs with. */
  admission: [facts: { args: unknown; subjects?: string[]; by: Decider }, outcome: never];
  /** `failure` is set if the result stands for a hook that threw, timed out or answered wrongly. */
  hook: [facts: { name: HookName; event?: HookFacts }, outcome: { result: HookResult; failure?: unknown }];
  /** `answer` is absent if none came in time. */
  question: [facts: Pick<Question, "questionType" | "question" | "approval">, outcome: { answer?: Answer }];
}

export type Facts<Kind extends keyof Kinds> = Kinds[Kind][0];
export type OutcomeOf<Kind extends keyof Kinds> = Kinds[Kind][1];

/** Gets no outcome if the work failed, or was cut off by the end of its parent. */
type OnEnd<Kind extends keyof Kinds> = (outcome?: OutcomeOf<Kind>) => void;

/** Hears of each span as it starts, and may give a function to hear of its end. Neither may throw. */
export type Observer = {
  [Kind in keyof Kinds]?: (facts: Facts<Kind>, span: Span) => OnEnd<Kind> | undefined;
};

export class Span<Outcome = never> {
  /** Its place in an exported trace, for the servers that it calls. Set by the observer that exports it. */
  trace?: TraceContext;
  readonly #children = new Set<Span>();
  #listeners: (((outcome?: Outcome) => void) | undefined)[] = [];
  #isOver = false;

  /** Without a parent, it is a root: no observer hears of it, only of what is started under it. */
  constructor(
    private readonly observers: Observer[],
    readonly owner: Owner,
    readonly parent?: Span,
  ) {}

  start<Kind extends keyof Kinds>(
    kind: Kind,
    facts: Facts<Kind>,
    onEnd?: OnEnd<Kind>,
  ): Span<OutcomeOf<Kind>> {
    const span = new Span<OutcomeOf<Kind>>(this.observers, this.owner, this);
    // Work that is slow to notice the end of its turn is no part of it.
    span.#isOver = this.#isOver;
    if (this.#isOver) return span;
    span.#listeners = [onEnd, ...this.observers.map((observer) => observer[kind]?.(facts, span))];
    this.#children.add(span);
    return span;
  }

  /** Only the first call counts. */
  end(outcome?: Outcome): void {
    this.cutOff();
    if (this.parent) this.parent.#children.delete(this);
    for (const listener of this.#listeners.splice(0)) listener?.(outcome);
  }

  /** Ends all that is open under it, and lets nothing more start. */
  cutOff(): void {
    this.#isOver = true;
    for (const child of this.#children) child.end();
  }

  /** Ends with what `work` gives. */
  async around<Result extends Outcome | undefined>(work: (span: Span) => Promise<Result>): Promise<Result> {
    let result: Result | undefined;
    try {
      result = await work(this);
      return result;
    } finally {
      this.end(result);
    }
  }
}
