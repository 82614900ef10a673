// What went wrong with a model call, and what can be done about it.
import { describeError, Failure } from "../wire/failure.ts";
import { clip } from "../wire/text.ts";
import type { Endpoint } from "./format.ts";
import { Unavailable } from "./model.ts";

/** An error that was reported inside a stream. It has the field that the SDKs' own errors have. */
export class ServiceError extends Error {
  readonly error: unknown;

  constructor(error: unknown) {
    super(typeof error === "string" ? error : JSON.stringify(error));
    this.error = error;
  }
}

export class SilenceError extends Error {}

interface ErrorBody {
  error?: ErrorBody | string;
  message?: unknown;
  type?: unknown;
  code?: unknown;
}

export interface Problem {
  failure: Failure;
  /** How often the same request is worth sending again. */
  retries: number;
  /** The wait that the service asked for. */
  waitMs?: number;
  /** The kind of part that the service objects to. */
  objection?: "image" | "signature";
}

const RETRIES = { busy: 4, unreachable: 2, silent: 1 };
const LONGEST_WAIT_MS = 60_000;

const TOO_LONG =
  /context.(length|window|size|limit)|(prompt|input|request) (is )?too.(long|large)|maximum (prompt length|number of tokens)|reduce the length/i;
const OUT_OF_CREDIT = /insufficient_quota|credit balance|spend.limit/i;
/** Inside a stream there is no status to go by. */
const PERMANENT = /invalid_|authentication|permission|not_found|policy|billing/i;
const OBJECTIONS = [
  ["signature", /signature|encrypted.content|thinking.{0,2} block|reasoning/i],
  ["image", /image|multi-?modal|\bvision\b/i],
] as const;

/** Providers nest their error objects in different ways; Gemini puts it in a list. */
function innermost(body: unknown): ErrorBody {
  const value = [body].flat()[0] as ErrorBody | string | undefined;
  if (typeof value === "string") return { message: value };
  return value?.error ? innermost(value.error) : (value ?? {});
}

function readWait(headers: Headers | undefined): number | undefined {
  const milliseconds = Number.parseFloat(headers?.get("retry-after-ms") ?? "");
  const text = headers?.get("retry-after") ?? "";
  const retryAfter = /^[\d.]+$/.test(text) ? Number(text) * 1000 : Date.parse(text) - Date.now();
  const wait = [milliseconds, retryAfter].find(Number.isFinite);
  return wait && Math.max(0, Math.round(wait));
}

function hintFor(status: number | undefined, { keyVariable, model }: Endpoint): string | undefined {
  if (status === 401 || status === 403) return `Check the key in ${keyVariable}.`;
  if (status === 404) return `Check the model's name ("${model}") and the base URL.`;
  return undefined;
}

export function diagnose(error: unknown, endpoint: Endpoint): Problem {
  if (error instanceof Failure) return { failure: error, retries: 0 };
  const fail = (message: string, hint?: string, code = "MODEL_ERROR"): Failure => {
    // Some services quote the key that they refuse.
    const safe = endpoint.key ? message.replaceAll(endpoint.key, "[key]") : message;
    return new Failure(code, `${endpoint.id} ${clip(safe, 600)}`, { hint });
  };
  const unavailable = (message: string, hint?: string): Failure =>
    new Unavailable(fail(message).message, hint);
  if (error instanceof SilenceError) {
    const hint = "If the model needs longer than that, raise AB_MODEL_IDLE_MS.";
    return {
      failure: unavailable(`sent nothing for ${endpoint.idleMs / 1000} s`, hint),
      retries: RETRIES.silent,
    };
  }

  const {
    status,
    headers,
    error: body,
    cause,
  } = error as Error & { status?: number; headers?: Headers; error?: unknown };
  if (!status && !(error instanceof ServiceError)) {
    const message = `could not be reached at ${new URL(endpoint.url).origin}: ${describeError(cause ?? error)}`;
    const hint = "Check that the server is running, and the base URL and any proxy.";
    return { failure: unavailable(message, hint), retries: RETRIES.unreachable };
  }

  const { message, type, code } = innermost(body);
  const detail = typeof message === "string" ? message : describeError(error).replace(/^\d{3} /, "");
  const said = `${status ? `answered ${status}` : "failed"}: ${detail}`;
  const clues = `${type} ${code} ${detail}`;
  if (status === 413 || (status !== 429 && TOO_LONG.test(clues))) {
    return { failure: fail(said, undefined, "CONTEXT_TOO_LONG"), retries: 0 };
  }

  const waitMs = readWait(headers);
  if (waitMs && waitMs > LONGEST_WAIT_MS) {
    return {
      failure: unavailable(said, `It asks you to try again in ${Math.ceil(waitMs / 1000)} s.`),
      retries: 0,
    };
  }
  const isBusy = status ? status >= 500 || [408, 409, 429].includes(status) : !PERMANENT.test(clues);
  const mayRetry = isBusy && !OUT_OF_CREDIT.test(clues) && headers?.get("x-should-retry") !== "false";
  // Ollama and llama.cpp answer 500 to an image that the model cannot take. A model's name proves nothing.
  const mayObject = status ? [400, 404, 415, 422, 500].includes(status) : !isBusy;
  const complaint = clues.replaceAll(endpoint.model, "");
  return {
    failure: (isBusy || status === 402 || OUT_OF_CREDIT.test(clues) ? unavailable : fail)(
      said,
      hintFor(status, endpoint),
    ),
    retries: mayRetry ? RETRIES.busy : 0,
    waitMs,
    objection: OBJECTIONS.find(([, pattern]) => mayObject && pattern.test(complaint))?.[0],
  };
}
