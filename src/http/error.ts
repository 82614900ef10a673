import { describeError, Failure } from "../wire/failure.ts";

/** A refusal with its status. The router turns it into a response, in the shape of the route's protocol. */
export class HttpError extends Failure {
  /** For the response. */
  readonly headers: Record<string, string> = {};

  constructor(
    readonly status: number,
    code: string,
    message: string,
  ) {
    super(code, message);
  }
}

const STATUSES: Record<string, number> = {
  EMPTY_MESSAGE: 400,
  PROMPT_DENIED: 400,
  CONTEXT_TOO_LONG: 400,
  AGENT_NOT_FOUND: 404,
  INVALID_PATH: 400,
  BAD_SIGNATURE: 401,
  FILE_REFUSED: 403,
  FILE_NOT_FOUND: 404,
  SESSION_NOT_FOUND: 404,
  BUSY: 409,
  FILE: 409,
  PATH_CHANGED: 409,
  TOO_LARGE: 413,
  NO_ROOM: 413,
  BUDGET: 422,
  DAILY_LIMIT: 429,
  TOO_MANY_TURNS: 429,
  MODEL_ERROR: 502,
  INCOMPLETE: 502,
  OUTPUT_INVALID: 502,
  PRICE_MISSING: 503,
  MODEL_MISSING: 503,
  KEY_MISSING: 503,
  NO_BUNDLE: 503,
  SHUTTING_DOWN: 503,
  STORE_ERROR: 503,
};

/** For the code of a `Failure`, whether it was thrown or it ended a turn. */
export const statusOf = (code: string): number => STATUSES[code] ?? 500;

/** A bug's own message is for the log, and not for the caller. */
export function asHttpError(error: unknown): HttpError {
  if (error instanceof HttpError) return error;
  if (error instanceof Failure) return new HttpError(statusOf(error.code), error.code, describeError(error));
  return new HttpError(500, "INTERNAL_ERROR", "The server failed. Its log says why.");
}
