import type { Span } from "../../agent/observer.ts";
import { newId } from "../../system/ids.ts";

const ids = new WeakMap<Span, string>();

/** One name for a span, in the trace and among the model calls. */
export function executionIdOf(span: Span): string {
  const id = ids.get(span) ?? newId("exe");
  ids.set(span, id);
  return id;
}
