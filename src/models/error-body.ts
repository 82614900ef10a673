// Reads a provider's error, in whichever of the many shapes it comes.
import { isRecord, parseOrKeep } from "../wire/json.ts";

export interface Complaint {
  /** For a person to read. */
  message: string;
  /** The error's types and codes, and the parameter that it names. */
  labels: string[];
  /** The HTTP status that the body gives, which an error inside a stream has in place of a real one. */
  status?: number;
  waitMs?: number;
  /** The size of the server's context, which llama.cpp gives when a prompt overflows it. */
  context?: number;
}

const MAX_DEPTH = 8;

/** Collects the messages from the outside in: a gateway wraps the error of the provider behind it. */
function visit(value: unknown, found: Omit<Complaint, "message">, depth: number): string[] {
  const body = typeof value === "string" && /^\s*[[{]/.test(value) ? parseOrKeep(value) : value;
  if (typeof body === "string") return body.trim() ? [body.trim()] : [];
  if (depth > MAX_DEPTH) return [];
  const inside = (inner: unknown): string[] => visit(inner, found, depth + 1);
  if (Array.isArray(body)) return body.flatMap(inside);
  if (!isRecord(body)) return [];

  for (const label of [body.type, body.code, body.status, body.status_code, body.param, body.quotaId]) {
    if (/^[45]\d\d$/.test(String(label))) found.status ??= Number(label);
    else if (typeof label === "string") found.labels.push(label);
  }
  // Google says how long to wait, and which quota ran out, among its details.
  if (typeof body.retryDelay === "string") found.waitMs = Number.parseFloat(body.retryDelay) * 1000;
  if (typeof body.n_ctx === "number" && body.n_ctx > 0) found.context = body.n_ctx;
  inside([body.details, body.violations]);
  // A server written with Pydantic lists the fields that it refuses.
  if (Array.isArray(body.loc)) return [`${body.loc.join(".")}: ${body.msg}`];
  const raw = isRecord(body.metadata) ? body.metadata.raw : undefined;
  return [body.error, body.message ?? body.Message, body.detail, raw].flatMap(inside);
}

export function readComplaint(body: unknown): Complaint {
  const found = { labels: [] };
  const messages = new Set(visit(body, found, 0));
  return { ...found, message: [...messages].join(": ") };
}
