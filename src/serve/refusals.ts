import { asHttpError, HttpError } from "../http/error.ts";
import { describeError, Failure } from "../wire/failure.ts";
import type { Log } from "../wire/log.ts";
import { messageFor } from "../wire/serving/summaries.ts";

/** A thrown error as this user may see it. Details that are kept from them go to the log. */
export function shownError<Thrown>(user: string | undefined, error: Thrown, log: Log): Thrown | HttpError {
  if (!(error instanceof Failure)) return error;
  const details = describeError(error);
  const message = messageFor(user, error.code, details);
  if (message === details) return error;
  log("warn", `a request failed: ${details}`, { code: error.code, user });
  return new HttpError(asHttpError(error).status, error.code, message);
}
