/** An error that is the user's to fix, as opposed to a bug: it names the cause and, if it can, the remedy. */
export class Failure extends Error {
  readonly code: string;
  readonly hint?: string;

  constructor(code: string, message: string, options: { hint?: string; cause?: unknown } = {}) {
    super(message, { cause: options.cause });
    this.code = code;
    this.hint = options.hint;
  }
}

export const isFailure = (error: unknown, code: string): error is Failure =>
  error instanceof Failure && error.code === code;

/** Also for one that is somebody else's, so that its id tells a stranger nothing. */
export const noSession = (id: string): Failure =>
  new Failure("SESSION_NOT_FOUND", `There is no session ${id}.`);

/** Anything thrown as one piece of text, hint included. */
export function describeError(error: unknown): string {
  if (error instanceof Failure && error.hint) return `${error.message}\n${error.hint}`;
  return error instanceof Error ? error.message : String(error);
}
