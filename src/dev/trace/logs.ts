// The raw logs: all that the lower layers report. Warnings and correlated records reach the trace too.
import { MIB } from "../../bundle/limits.ts";
import { traceHref } from "../../wire/dev/addresses.ts";
import type { DevLogRecord } from "../../wire/dev/logs.ts";
import type { LogContext, LogLevel } from "../../wire/log.ts";
import { clip } from "../../wire/text.ts";
import { jsonHistory } from "../history.ts";
import type { SafeText } from "./safe-text.ts";
import type { Trace } from "./trace.ts";

const MAX_SUMMARY = 240;
const MAX_TEXT = 16_384;

const CORRELATION_KEYS = ["correlationId", "invocationId", "mcpSessionId", "sessionId", "epochId", "routeId"];

export class Logs {
  readonly records = jsonHistory<DevLogRecord>(2048, 2 * MIB);

  constructor(
    private readonly safe: SafeText,
    private readonly trace: Trace,
  ) {}

  record(level: LogLevel, message: string, given: LogContext = {}): void {
    const context: LogContext = { ...given, ...this.trace.subjectOf(given.sessionId)?.correlation };
    const correlation: Record<string, string> = {};
    for (const key of CORRELATION_KEYS) {
      if (context[key] !== undefined) {
        correlation[key] = clip(this.safe.withoutSecrets(`${context[key]}`), 256);
      }
    }
    const source = this.safe.clean(context.source ?? "agent", MAX_SUMMARY);
    const text = this.safe.clean(message.trim(), MAX_TEXT);
    const summary = clip(text.replace(/\s*\n\s*/g, " ↵ "), MAX_SUMMARY);
    const record: DevLogRecord = {
      sequence: this.records.latest + 1,
      occurredAt: new Date().toISOString(),
      producer: source.replace(/:.*/s, ""),
      kind: `${context.kind ?? "message"}`,
      level: level === "warn" ? "warning" : level,
      summary,
      context: { source, ...correlation },
      details: summary === text ? {} : { text },
    };
    this.records.push(record);

    const link = correlation.correlationId ?? correlation.invocationId ?? correlation.mcpSessionId;
    if (!link && level !== "warn" && level !== "error") return;
    this.trace.chatter({
      source: "log",
      kind: `log.${record.producer}.${record.kind}`,
      summary,
      correlation,
      status: level === "error" ? "error" : undefined,
      details: { level: record.level, source, ...record.details },
      href: link ? traceHref(link) : "/advanced/logs",
    });
  }
}
