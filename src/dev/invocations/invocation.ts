// One run of a route: what it renders while it runs, and its envelope once it has ended.

import { MIB } from "../../bundle/limits.ts";
import { OPERATOR } from "../../store/types.ts";
import { newId } from "../../system/ids.ts";
import { routeHref } from "../../wire/dev/addresses.ts";
import type { AgentDocument, DocumentNode, RenderChange, RenderEvent } from "../../wire/dev/document.ts";
import { DEV_ERRORS } from "../../wire/dev/errors.ts";
import type {
  InvocationContext,
  InvocationMessage,
  Provider,
  RouteInvocation,
  RouteInvocationRequest,
  RunningRouteInvocation,
  Timing,
} from "../../wire/dev/invocations.ts";
import type { TraceEntry } from "../../wire/dev/trace.ts";
import type { Progress } from "../../wire/events.ts";
import { describeError } from "../../wire/failure.ts";
import { denialNote } from "../../wire/hosts/denial.ts";
import { ReplayBuffer } from "../../wire/replay.ts";
import { clip } from "../../wire/text.ts";
import { jsonBytes, jsonHistory, newPulse } from "../history.ts";
import type { Epoch } from "../project/epoch.ts";
import { elapsedSince, type Subject, type Trace, type TraceDraft } from "../trace/trace.ts";
import type { Finish, RouteRun, RunnableRoute } from "./routes/route.ts";
import { Unfinished } from "./unfinished.ts";

const MAX_ERROR = 4096;

type Ending = Pick<
  RouteInvocation,
  "status" | "diagnostics" | "projection" | "outcome" | "denied" | "result" | "document"
>;

function documentOf(
  status: AgentDocument["status"],
  children: DocumentNode[],
  value?: unknown,
): AgentDocument {
  return { version: 1, status, root: { kind: "result", children }, value };
}

export class Invocation implements RouteRun {
  readonly id = newId("inv");
  readonly running: RunningRouteInvocation;
  readonly subject: Subject;
  readonly epochId: string;
  readonly kind: RunnableRoute["kind"];
  readonly input: unknown;
  readonly args?: string[];
  /** Set once it has ended. */
  final?: RouteInvocation;
  readonly ended: Promise<RouteInvocation>;

  readonly #end = Promise.withResolvers<RouteInvocation>();
  readonly #abort = new AbortController();
  readonly signal = this.#abort.signal;
  readonly #pulse = newPulse();
  readonly #traced = jsonHistory<TraceEntry>(256, MIB / 4);
  readonly #rendered = new ReplayBuffer<RenderEvent>({
    maxCount: 256,
    maxBytes: 2 * MIB,
    sizeOf: jsonBytes,
    pin: (event) => "document" in event,
  });
  readonly #timings: Timing[] = [];
  readonly #providers = new Map<string, Provider>();
  readonly #context: InvocationContext;
  readonly #trace: Trace;
  #shown: DocumentNode[] = [];
  #unfinished = new Unfinished();
  #completed = 0;

  /** It does not keep `epoch` or `route`: the history must not keep old builds in memory. */
  constructor(epoch: Epoch, route: RunnableRoute, request: RouteInvocationRequest, sessionId?: string) {
    const { correlationId, requestId, host, fixtureId, input, args } = request;
    const { id } = this;
    const routeId = route.id;
    const startedAt = new Date().toISOString();
    this.running = {
      id,
      routeId,
      startedAt,
      status: "running",
      correlationId,
      requestId,
      host,
      fixtureId,
      sessionId,
    };
    this.subject = {
      correlation: {
        invocationId: id,
        correlationId,
        requestId,
        routeId,
        host,
        sessionId,
        epochId: epoch.id,
      },
      href: routeHref(routeId, { invocation: id }),
    };
    this.#context = {
      actor: { state: "available", source: "workbench", value: { id: OPERATOR } },
      host: { state: "available", source: host ? "request" : "derived", value: { name: host ?? "ab" } },
      session: sessionId
        ? { state: "available", source: "derived", value: { sessionId } }
        : { state: "unavailable", reason: "not-provided" },
      workspace: { state: "available", source: "derived", value: { root: epoch.runtime.project } },
    };
    this.epochId = epoch.id;
    this.kind = route.kind;
    this.input = input;
    this.args = args;
    this.ended = this.#end.promise;
    this.#trace = epoch.runtime.trace;
  }

  progress({ completed = this.#completed + 1, total, message }: Progress): void {
    this.#completed = completed;
    if (message) this.#unfinished.add(`${message}\n`);
    this.#render({ type: "progress", completed, total, message });
  }

  stream(text: string): void {
    this.#unfinished.add(text);
    this.#render({ type: "progress", completed: this.#completed, text });
  }

  show(nodes: DocumentNode[]): void {
    this.#shown = [...nodes];
    this.#unfinished = new Unfinished();
    this.#render({ type: "replace", boundaryId: "root", document: documentOf("success", this.#shown) });
  }

  async time<T>(phase: string, work: () => Promise<T>): Promise<T> {
    const startedAt = new Date().toISOString();
    const started = performance.now();
    try {
      return await work();
    } finally {
      this.#timings.push({ phase, startedAt, durationMs: elapsedSince(started) });
    }
  }

  recordProvider(provider: Provider): void {
    const durationMs = (this.#providers.get(provider.id)?.durationMs ?? 0) + (provider.durationMs ?? 0);
    this.#providers.set(provider.id, { ...provider, durationMs });
  }

  /** Never rejects. It settles only once the work has really stopped. */
  async execute(work: () => Promise<Finish>): Promise<void> {
    const started = performance.now();
    const { id, routeId, sessionId = id } = this.running;
    using _ = this.#trace.watch("invocationId", id, (entry) => {
      this.#traced.push(entry);
      this.#pulse.push();
    });
    this.#trace.bind(sessionId, this.subject);
    this.#publish("started", routeId, { status: "running" });
    this.#render({ type: "shell", document: documentOf("success", []) });

    const [settled] = await Promise.allSettled([this.time("run", work)]);
    const ending = this.#conclude(settled);
    const { status, outcome, denied, diagnostics } = ending;
    const reason =
      denied && outcome && "summary" in outcome && denialNote(outcome.summary, [this.input, this.args]);
    const standing = reason ? `denied: ${reason}` : (outcome?.kind ?? status);
    this.#publish(status === "succeeded" ? "completed" : status, `${routeId} ${standing}`, {
      status: outcome?.kind === "success" ? "ok" : "error",
      durationMs: elapsedSince(started),
      details: { outcome: outcome?.kind, code: diagnostics[0]?.code },
    });
    this.final = this.#envelope(ending);
    this.#pulse.push();
    this.#end.resolve(this.final);
  }

  cancel(): Promise<RouteInvocation> {
    this.#abort.abort();
    return this.ended;
  }

  /** The render window and the trace so far, then what follows, and the envelope last. */
  async *follow(signal: AbortSignal): AsyncGenerator<InvocationMessage[]> {
    let rendered = 0;
    let traced = 0;
    let isTruncated = false;
    for await (const _ of this.#pulse.follow(0, signal)) {
      const messages: InvocationMessage[] = [];
      if (!isTruncated && this.#rendered.evicted > 0) messages.push({ type: "truncated" });
      for (const event of this.#rendered.read(rendered).items) messages.push({ type: "render", event });
      for (const event of this.#traced.read(traced).items) messages.push({ type: "trace", event });
      rendered = this.#rendered.latest;
      traced = this.#traced.latest;
      isTruncated = this.#rendered.evicted > 0;
      const invocation = this.final;
      yield invocation ? [...messages, { type: "final", invocation }] : messages;
      if (invocation) return;
    }
  }

  #conclude(settled: PromiseSettledResult<Finish>): Ending {
    const soFar = [...this.#shown, ...this.#unfinished.nodes()];
    if (this.signal.aborted) {
      const document = soFar.length > 0 ? documentOf("failed", soFar) : undefined;
      return { status: "cancelled", diagnostics: [], projection: {}, document };
    }
    if (settled.status === "fulfilled") {
      const { outcome, denied, nodes, value, result, projection } = settled.value;
      const document = documentOf(outcome.kind === "success" ? "success" : "represented-error", nodes, value);
      this.#render({ type: "complete", document });
      return {
        status: "succeeded",
        diagnostics: [],
        outcome,
        denied: denied || undefined,
        document,
        result,
        projection,
      };
    }
    const error = {
      code: DEV_ERRORS.invocationFailed[0],
      message: clip(describeError(settled.reason), MAX_ERROR),
    };
    this.#render({ type: "error", error });
    return {
      status: "failed",
      diagnostics: [{ ...error, severity: "error" }],
      document: documentOf("failed", [...soFar, { kind: "error", ...error }]),
      projection: { cli: { text: error.message, exitCode: 1 } },
    };
  }

  #envelope(ending: Ending): RouteInvocation {
    const { latest, evicted, evictedBytes, retainedBytes } = this.#rendered;
    const retention = { producedEvents: latest, evictedEvents: evicted, evictedBytes, retainedBytes };
    return {
      ...this.running,
      ...ending,
      kind: this.kind,
      epochId: this.epochId,
      completedAt: new Date().toISOString(),
      input: this.input,
      args: this.args,
      timings: this.#timings.toSorted((a, b) => a.startedAt.localeCompare(b.startedAt)),
      context: this.#context,
      providers: [...this.#providers.values()],
      events: this.#rendered.read().items,
      retention: evicted > 0 ? retention : undefined,
    };
  }

  #render(change: RenderChange): void {
    if (this.final) return;
    this.#rendered.push({ ...change, sequence: this.#rendered.latest });
    this.#pulse.push();
  }

  #publish(event: string, summary: string, rest: Partial<TraceDraft>): void {
    this.#trace.publish({
      ...this.subject,
      source: "invocation",
      kind: `invocation.${event}`,
      summary,
      ...rest,
    });
  }
}
