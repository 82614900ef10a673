import { describeError, Failure } from "../../../wire/failure.ts";

export interface Finding {
  /** A `warning` is something that `ab` works without. An `error` is set up, and broken. */
  status: "ok" | "warning" | "error";
  message: string;
  fix?: string;
}

export interface NamedFinding extends Finding {
  name: string;
}

export const ok = (message: string): Finding => ({ status: "ok", message });
export const warning = (message: string, fix?: string): Finding => ({ status: "warning", message, fix });

export function failed(error: unknown): Finding {
  if (error instanceof Failure) return { status: "error", message: error.message, fix: error.hint };
  return { status: "error", message: describeError(error) };
}
