// A model behind an HTTP API, in any of the wire formats.
import { pause } from "../system/waiting.ts";
import { addUsage, NO_USAGE, type Omission } from "../wire/content.ts";
import { FULL_CONTEXT } from "../wire/events.ts";
import { limitsOf } from "./facts/limits.ts";
import type { Endpoint, Format, Post, Prepared, Target } from "./format.ts";
import { isUnavailable, type Model, type ModelEvent, type ModelRequest } from "./model.ts";
import { hasFilledContext } from "./reply/ending.ts";
import { streamReply } from "./reply/stream.ts";
import { tidyReply } from "./request/history.ts";
import { recordOmissions } from "./request/omissions.ts";
import { prepare } from "./request/prepare.ts";
import { type Quirks, quirksOf } from "./request/quirks.ts";
import { repairsFor } from "./request/repairs.ts";
import { diagnose, type Problem } from "./service-error.ts";

const FIRST_DELAY_MS = 500;
const LONGEST_WAIT_WITH_FALLBACK_MS = 5000;

/** One way to put a request. */
interface Draft {
  target: Target;
  /** What this call's refusals have taught. It is remembered only if the call then succeeds. */
  learnt: Partial<Quirks>;
  omissions: Omission[];
  prepared: Prepared;
  body: object;
}

type Draw = (learnt: Draft["learnt"], omissions: Omission[]) => Promise<Draft>;

/** The first repair that answers the objection with a different request. */
async function redraft(last: Draft, objection: string, draw: Draw): Promise<Draft | undefined> {
  const sent = JSON.stringify(last.body);
  for (const repair of repairsFor(objection, last.prepared, last.target.quirks)) {
    const next = await ("omit" in repair
      ? draw(last.learnt, [...last.omissions, repair.omit])
      : draw({ ...last.learnt, ...repair.quirks }, last.omissions));
    if (JSON.stringify(next.body) !== sent) return next;
  }
  return undefined;
}

function mayRetry({ failure, retries, waitMs = 0 }: Problem, retry: number, request: ModelRequest): boolean {
  if (retry >= retries) return false;
  if (!request.hasFallback || !isUnavailable(failure)) return true;
  return retry === 0 && waitMs <= LONGEST_WAIT_WITH_FALLBACK_MS;
}

/** With jitter, so that sessions that failed together do not come back together. */
const backoff = (retry: number): number => Math.round(FIRST_DELAY_MS * 2 ** retry * (1 - Math.random() / 4));

export function remoteModel(loadFormat: () => Promise<Format>, endpoint: Endpoint): Model {
  let quirks = quirksOf(endpoint.id, endpoint.traits);
  let window = endpoint.limits.prompt;
  let connecting: Promise<{ format: Format; post: Post }> | undefined;

  return {
    id: endpoint.id,
    contextWindow: () => window,
    async generate(request, signal, emit, tap) {
      connecting ??= loadFormat().then((format) => ({ format, post: format.connect(endpoint) }));
      const { format, post } = await connecting;
      const known = quirks;
      const draw: Draw = async (learnt, omissions) => {
        const target = { ...endpoint, quirks: { ...known, ...learnt } };
        const prepared = await prepare(request, target, format, omissions);
        return { target, learnt, omissions, prepared, body: format.encode(prepared, target) };
      };
      let draft = await draw({}, []);
      let counted = NO_USAGE;

      for (let retry = 0; ; ) {
        const { target, body, learnt, omissions } = draft;
        const earlier = counted;
        const count = (event: ModelEvent): void => {
          if (event.type === "model.counted") counted = addUsage(earlier, event.usage);
          emit(event.type === "model.counted" ? { ...event, usage: counted } : event);
        };
        try {
          const send = (abort: AbortSignal): Promise<Response> =>
            post(body, abort, { headers: format.headers?.(target), tap });
          const reply = await streamReply({ format, target, send }, signal, count);
          const content = tidyReply(reply.content, request.messages);
          recordOmissions(content, endpoint.id, omissions);
          quirks = { ...quirks, ...learnt };
          const isFull = hasFilledContext(reply, draft.prepared, target, window);
          return { ...reply, content, ...(isFull && { reason: FULL_CONTEXT }) };
        } catch (error) {
          signal.throwIfAborted();
          const problem = diagnose(error, endpoint);
          const { context } = problem;
          if (context) window = Math.min(window, limitsOf({ ...endpoint.limits, context }).prompt);
          const repaired = problem.objection ? await redraft(draft, problem.objection, draw) : undefined;
          if (!repaired && !mayRetry(problem, retry, request)) throw problem.failure;
          const delayMs = repaired ? 0 : (problem.waitMs ?? backoff(retry));
          if (repaired) draft = repaired;
          else retry++;
          emit({ type: "model.retrying", reason: problem.failure.message, delayMs });
          await pause(delayMs, signal);
          signal.throwIfAborted();
        }
      }
    },
  };
}
