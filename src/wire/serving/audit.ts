// The audit log's records. docs/reference/audit-and-cost.md describes them.

/** How a request reached `ab`. */
export type Protocol =
  | "terminal"
  | "socket"
  | "openai"
  | "mcp"
  | "a2a"
  | "acp"
  | "ag-ui"
  | "http"
  | "dev"
  | "eval"
  | "trigger"
  | "channel";

export type Decider = "user" | "rule" | "hook" | "policy" | "timeout" | "operator";

/** Something that happened. Erasing a user leaves all of it but `details` and `call`, so content goes nowhere else. */
export interface AuditEvent {
  kind: "turn" | "turn.end" | "tool" | "tool.end" | "approval" | "login" | "logout" | "token" | "user";
  /** The tool, the MCP server, the identity provider or the token's id. */
  name?: string;
  /** One word, such as `allowed`, `denied` or `failed`. */
  decision?: string;
  decidedBy?: Decider;
  protocol?: Protocol;
  /** The turn's `requestId`, or the tool call's id. It ties the records of one piece of work together. */
  call?: string;
  /** It is cut to size, and what looks like a secret is masked. */
  details?: Record<string, unknown>;
}

/** Whose it is. `bundle` is absent for what concerns a whole server, such as signing in to it. */
export interface AuditSubject {
  user: string;
  bundle?: string;
  session?: string;
}

/** `time` is in Unix milliseconds. */
export type TimedEvent = AuditEvent & { time: number };

export type AuditRecord = TimedEvent & AuditSubject;
