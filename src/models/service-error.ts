// What went wrong with a model call, and what can be done about it.
import { secretMasker } from "../system/secrets.ts";
import { describeError, Failure } from "../wire/failure.ts";
import { clip } from "../wire/text.ts";
import { readComplaint } from "./error-body.ts";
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

type Answered = Error & { status?: number; headers?: Headers; error?: unknown };

export interface Problem {
  failure: Failure;
  /** How often the same request is worth sending again. */
  retries: number;
  /** The wait that the service asked for. */
  waitMs?: number;
  /** What the service says is wrong with the request, if a changed one might pass. */
  objection?: string;
  /** The tokens that the service says it has room for, if the prompt was too long. */
  context?: number;
}

const RETRIES = { busy: 4, unreachable: 2, garbled: 2, silent: 1 };
const LONGEST_WAIT_MS = 60_000;
const MAX_CLUE_CHARACTERS = 4000;

const TOO_LONG = [
  /context.(length|window|size|limit)/i,
  /(prompt|input|request)[ _](is )?too.(long|large)/i,
  /maximum (prompt length|number of tokens|model length|allowed input length)/i,
  /reduce the length/i,
  /prompt exceeds max length/i, // Z.ai
  /token count of \d+ exceeds the limit/i, // GitHub Copilot
  /exceeded model token limit|token limit exceeded/i, // Kimi
  /range of input length should be/i, // Alibaba
  /too many (input )?tokens/i, // Cohere, Bedrock
  /input tokens exceed/i, // OpenAI
  /.inputs. (tokens \+|must have less than)/i, // Text Generation Inference
  /body exceeds \d+ bytes/i,
];
/** The words in those errors that come before the size that there is, as opposed to that of the request. */
const ROOM = [
  /(?:context (?:size|window)|length|limit)(?: is | of (?:only )?|: | \()$/i,
  /(?:tokens allowed \(|should be \[1, |cannot exceed | > | <= )$/i,
];
/** A whole number, unless it is a term of a sum or has another unit. */
const FIGURE = /\d+(?=$|[.,;)\]](?!\d)| (?:tokens|maximum|but|\())/g;
/** A smaller figure is no context size. */
const MIN_CONTEXT = 256;
/** These may speak of too many tokens, or of the context, when the prompt is not at fault. */
const THROTTLED = /rate.?limit|throttl|too many requests|please wait/i;
const REPLY_TOO_LONG = /tokens.? is too large/i;

const OUT_OF_CREDIT =
  /insufficient.(quota|balance|credits)|credit balance|spend.limit|usage limits?\b|PerDay/i;
/** The request was sound, and the model wrote something that the provider could not parse. */
const GARBLED =
  /tool_use_failed|output_parse_failed|json_validate_failed|schema_enforcement_failed|malformed_(function|response)|error parsing tool call/i;
/** Inside a stream there may be no status to go by. */
const PERMANENT = /invalid_|authentication|permission|not_found|policy|billing|content_filter/i;
const UNTRUSTED = /certificate/i;

function readWait(
  headers: Headers | undefined,
  inBody: number | undefined,
  message: string,
): number | undefined {
  const milliseconds = Number.parseFloat(headers?.get("retry-after-ms") ?? "");
  const text = headers?.get("retry-after") ?? "";
  const retryAfter = /^[\d.]+$/.test(text) ? Number(text) * 1000 : Date.parse(text) - Date.now();
  const [, amount, unit] = /(?:try again|retry) (?:in|after) ([\d.]+) ?(ms|s)/i.exec(message) ?? [];
  const inWords = Number(amount) * (unit === "ms" ? 1 : 1000);
  const wait = [milliseconds, retryAfter, inBody, inWords].find(Number.isFinite);
  return wait && Math.max(0, Math.round(wait));
}

function readContext(clues: string): number | undefined {
  return [...clues.matchAll(FIGURE)]
    .filter(({ index }) => ROOM.some((leadIn) => leadIn.test(clues.slice(0, index))))
    .map(([figure]) => Number(figure))
    .find((figure) => figure >= MIN_CONTEXT);
}

function hintFor(
  status: number | undefined,
  clues: string,
  { accessHint, model }: Endpoint,
): string | undefined {
  if (status === 401 || status === 403) return accessHint;
  if (status === 404 || clues.includes("model_not_found")) {
    return `Check the model's name ("${model}") and the base URL.`;
  }
  return undefined;
}

/** Some services quote the key that they refuse. */
const about = ({ id, secrets }: Endpoint, message: string): string =>
  `${id} ${clip(secretMasker([...secrets], "[key]")(message), 600)}`;

export function diagnose(error: unknown, endpoint: Endpoint): Problem {
  if (error instanceof Failure) return { failure: error, retries: 0 };
  if (error instanceof SilenceError) {
    const message = about(endpoint, `sent nothing for ${endpoint.idleMs / 1000} s`);
    const hint = "If the model needs longer than that, raise AB_MODEL_IDLE_MS.";
    return { failure: new Unavailable(message, hint), retries: RETRIES.silent };
  }
  const isAnswered = error instanceof ServiceError || (error as Answered).status;
  return isAnswered
    ? diagnoseAnswer(error as Answered, endpoint)
    : diagnoseConnection(error as Error, endpoint);
}

function diagnoseConnection(error: Error, endpoint: Endpoint): Problem {
  const cause = describeError(error.cause ?? error);
  const message = about(endpoint, `could not be reached at ${new URL(endpoint.url).origin}: ${cause}`);
  if (UNTRUSTED.test(cause)) {
    const hint = "To trust a private certificate authority, name its PEM file in NODE_EXTRA_CA_CERTS.";
    return { failure: new Unavailable(message, hint), retries: 0 };
  }
  const hint = "Check that the server is running, and the base URL and any proxy.";
  return { failure: new Unavailable(message, hint), retries: RETRIES.unreachable };
}

function diagnoseAnswer(error: Answered, endpoint: Endpoint): Problem {
  const { headers } = error;
  const complaint = readComplaint(error.error);
  const detail = complaint.message || describeError(error).replace(/^\d{3} /, "");
  const message = about(endpoint, `${error.status ? `answered ${error.status}` : "failed"}: ${detail}`);
  const status = error.status ?? complaint.status;
  // The model's name is taken out, since a word in it could match a pattern.
  const clues = `${complaint.labels.join(" ")} ${detail.slice(0, MAX_CLUE_CHARACTERS)}`.replaceAll(
    new RegExp(`(?<![\\w-])${RegExp.escape(endpoint.model)}(?![\\w-])`, "g"),
    "",
  );

  if (GARBLED.test(clues)) return { failure: new Failure("MODEL_ERROR", message), retries: RETRIES.garbled };
  const isThrottled = status === 429 || THROTTLED.test(clues);
  if (status === 413 || (!isThrottled && TOO_LONG.some((wording) => wording.test(clues)))) {
    const objection = REPLY_TOO_LONG.test(clues) ? clues : undefined;
    const context = complaint.context ?? readContext(clues);
    return { failure: new Failure("CONTEXT_TOO_LONG", message), retries: 0, objection, context };
  }
  if (status === 402 || OUT_OF_CREDIT.test(clues)) return { failure: new Unavailable(message), retries: 0 };

  const isBusy = status ? status >= 500 || [408, 409, 429, 498].includes(status) : !PERMANENT.test(clues);
  // Ollama and llama.cpp answer 500 to an image that the model cannot take, or to roles that its template forbids.
  const mayObject = status ? [400, 404, 415, 422, 500].includes(status) : !isBusy;
  const objection = mayObject ? clues : undefined;
  if (!isBusy) {
    const hint = hintFor(status, clues, endpoint);
    return { failure: new Failure("MODEL_ERROR", message, { hint }), retries: 0, objection };
  }
  const waitMs = readWait(headers, complaint.waitMs, clues);
  if (waitMs && waitMs > LONGEST_WAIT_MS) {
    const hint = `It asks you to try again in ${Math.ceil(waitMs / 1000)} s.`;
    return { failure: new Unavailable(message, hint), retries: 0 };
  }
  const retries = headers?.get("x-should-retry") === "false" ? 0 : RETRIES.busy;
  return { failure: new Unavailable(message), retries, waitMs, objection };
}
