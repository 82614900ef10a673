import { HttpError } from "../../http/error.ts";

/** A refusal that names the part of the request that it is about. */
export class ParameterError extends HttpError {
  constructor(
    readonly param: string,
    message: string,
    code = "UNSUPPORTED_PARAMETER",
    status = 400,
  ) {
    super(status, code, `${param}: ${message}`);
  }
}

const TYPES: Record<number, string> = { 401: "authentication_error", 429: "rate_limit_error" };

/** Where OpenAI has a code of its own, which clients look for. */
const CODES: Record<string, string> = {
  AUTH_REQUIRED: "invalid_api_key",
  DAILY_LIMIT: "insufficient_quota",
  CONTEXT_TOO_LONG: "context_length_exceeded",
};

export function openAiError(error: HttpError): unknown {
  const { status, code, message } = error;
  return {
    error: {
      message,
      type: TYPES[status] ?? (status < 500 ? "invalid_request_error" : "server_error"),
      param: error instanceof ParameterError ? error.param : null,
      code: CODES[code] ?? code.toLowerCase(),
    },
  };
}
