import type { ReactNode } from "react";
import type { McpTraceEntry } from "../../wire/dev/mcp.ts";
import { clip } from "../../wire/text.ts";
import { feedOf, useStream } from "../client/hooks.ts";
import { Code, Json } from "../ui/content/code.tsx";
import { Feed, GapNotice } from "../ui/feed.tsx";
import { formatCount } from "../ui/format.ts";
import { Notice, type Tone } from "../ui/status.tsx";
import { sessionPath } from "./sessions.ts";

const FRAMES = feedOf<McpTraceEntry>(false);

interface JsonRpc {
  id?: string | number;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: unknown;
}

/** Everything that passes in an MCP session, as it was sent. */
export function Frames({ sessionId }: { sessionId: string }): ReactNode {
  const { data: entries = [], error } = useStream(`${sessionPath(sessionId)}/stream`, FRAMES);
  // Progress and logging are there as frames too.
  const shown = entries.filter(({ kind }) => kind !== "progress" && kind !== "logging");
  return (
    <>
      <header className="bar">
        <h2 className="grow">Frames</h2>
        <span className="muted small">→ to the server, ← from it</span>
      </header>
      <Notice>{error}</Notice>
      <GapNotice items={entries} />
      <Feed label="Frames" items={shown} row={summaryOf} details={detailsOf} />
    </>
  );
}

function describe(entry: McpTraceEntry): { arrow: string; tone: Tone; name: string; rest: string } {
  if (entry.kind !== "frame") {
    return { arrow: "←", tone: "warn", name: entry.kind, rest: "text" in entry ? entry.text : "" };
  }
  const { id, method, params, result, error } = (entry.message ?? {}) as JsonRpc;
  const isSent = entry.direction === "client";
  const tone = isSent ? "busy" : "ok";
  return {
    arrow: isSent ? "→" : "←",
    tone: error ? "bad" : tone,
    name: [method ?? (error ? "error" : "result"), id].filter((part) => part !== undefined).join(" #"),
    rest: JSON.stringify(params ?? result ?? error) ?? "",
  };
}

function summaryOf(entry: McpTraceEntry): ReactNode {
  const { arrow, tone, name, rest } = describe(entry);
  return (
    <>
      <code className={`clipped toned ${tone}`}>{`${arrow} ${name}`}</code>
      <code className="grow clipped muted">{clip(rest, 200)}</code>
    </>
  );
}

function detailsOf(entry: McpTraceEntry): ReactNode {
  if (entry.kind !== "frame") return <Code text={describe(entry).rest} />;
  const { message, omittedBytes } = entry;
  return (
    <>
      <Notice tone="neutral">
        {omittedBytes && `Too large to keep: ${formatCount(omittedBytes, "byte")}.`}
      </Notice>
      <Json value={message} />
    </>
  );
}
