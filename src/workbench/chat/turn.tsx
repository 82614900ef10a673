import { memo, type ReactNode } from "react";
import type { Usage } from "../../wire/content.ts";
import { Link } from "../ui/address.tsx";
import { Markdown } from "../ui/content/markdown.tsx";
import { Disclosure } from "../ui/disclosure.tsx";
import { formatDuration, formatNumber } from "../ui/format.ts";
import { Dot, Notice } from "../ui/status.tsx";
import { ToolCall } from "./tool-call.tsx";
import type { Part, Turn } from "./transcript.ts";

interface TurnProps {
  turn: Turn;
  draft?: string;
  /** Whether a question is open, and the call that it is about. */
  asking?: { callId?: string };
  traceHref?(requestId: string): string;
}

export const TurnView = memo(function TurnView({ turn, draft, asking, traceHref }: TurnProps): ReactNode {
  const { prompt, end, startedAt, requestId } = turn;
  const parts: Part[] = draft ? [...turn.parts, { kind: "text", text: draft }] : turn.parts;
  return (
    <article className="turn" aria-busy={!end && !asking}>
      <p className="prompt">{prompt}</p>
      {parts.map((part, place) => (
        <PartView key={place} part={part} waitingCall={asking?.callId} />
      ))}
      <Notice>{end?.kind === "failed" && end.message}</Notice>
      <footer className="row wrap muted small">
        {!end && <Dot tone={asking ? "warn" : "busy"} label="In progress" />}
        {!end && <span>{asking ? "Waiting for you" : "Working"}</span>}
        {end?.kind === "stopped" && <span>Stopped</span>}
        {end?.kind === "answered" && <span>{describeUsage(end.usage)}</span>}
        {end && <span>{formatDuration(end.at - startedAt)}</span>}
        {traceHref && <Link href={traceHref(requestId)}>View trace</Link>}
      </footer>
    </article>
  );
});

function PartView({ part, waitingCall }: { part: Part; waitingCall?: string }): ReactNode {
  switch (part.kind) {
    case "call":
      return <ToolCall call={part} isWaiting={part.callId === waitingCall} />;
    case "text":
      return <Markdown text={part.text} />;
    case "prompt":
      return <p className="prompt">{part.text}</p>;
    case "notice":
      return <Notice tone="neutral">{part.text}</Notice>;
    case "reasoning":
      return (
        <Disclosure summary={<span className="muted">Reasoning</span>}>
          <Markdown text={part.text} />
        </Disclosure>
      );
  }
}

function describeUsage({ inputTokens, outputTokens, cacheReadTokens }: Usage): string {
  const cached = cacheReadTokens > 0 ? ` (${formatNumber(cacheReadTokens)} cached)` : "";
  return `${formatNumber(inputTokens)} tokens in${cached}, ${formatNumber(outputTokens)} out`;
}
