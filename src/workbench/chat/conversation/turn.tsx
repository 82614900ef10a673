import { memo, type ReactNode } from "react";
import type { Usage } from "../../../wire/content.ts";
import { Link } from "../../ui/address.tsx";
import { CopyButton } from "../../ui/content/code.tsx";
import { GuardedButton } from "../../ui/controls/guarded-button.tsx";
import { formatDuration, formatNumber } from "../../ui/format.ts";
import { focusHome } from "../../ui/screen.ts";
import { Dot } from "../../ui/status.tsx";
import { resend } from "../composer/sending.ts";
import { useChat } from "../context.ts";
import { withText } from "../parts.ts";
import type { Turn } from "../transcript.ts";
import { Trouble, troubleOf } from "./ending.tsx";
import { Parts } from "./part-list.tsx";
import { Prompt } from "./prompt.tsx";

interface TurnProps {
  sessionId: string;
  turn: Turn;
  canRewind: boolean;
  isLast?: boolean;
  draft?: string;
  /** Whether a question is open, and the call that it is about. */
  asking?: { callId?: string };
}

export const TurnView = memo(function TurnView(props: TurnProps): ReactNode {
  const { sessionId, turn, canRewind, isLast, draft = "", asking } = props;
  const { link, traceHref, callsHref } = useChat();
  const { prompt, parts, steers, end, startedAt, requestId } = turn;
  const answer = parts.flatMap((part) => (part.kind === "text" ? part.text : [])).join("\n\n");
  const trouble = end && troubleOf(end);

  function askAgain(edited?: string): void {
    void resend(link.socket, sessionId, turn, edited);
    focusHome();
  }

  return (
    <article className="turn" aria-busy={!end && !asking}>
      <Prompt sessionId={sessionId} prompt={prompt} onEdit={canRewind ? askAgain : undefined} />
      <Parts
        sessionId={sessionId}
        parts={withText(parts, "text", draft)}
        waitingCall={asking?.callId}
        isOver={!!end}
      />
      {steers
        .filter(({ isQueued }) => isQueued)
        .map((steer) => (
          <Prompt
            key={steer.steerId}
            sessionId={sessionId}
            prompt={steer}
            note="The agent reads this at its next step."
          />
        ))}
      {end && <Trouble end={end} />}
      <footer className="row wrap muted small">
        {!end && <Dot tone={asking ? "warn" : "busy"} label="In progress" />}
        {!end && <span>{asking ? "Waiting for you" : "Working"}</span>}
        {end && answer && <CopyButton text={answer} label="Copy the answer" />}
        {isLast && canRewind && (
          <GuardedButton
            look={trouble ? "plain" : "quiet"}
            icon="restart"
            label="Retry"
            onClick={() => askAgain()}
          >
            {trouble && "Retry"}
          </GuardedButton>
        )}
        {end?.type === "session.interrupted" && !trouble && <span>Stopped</span>}
        {end && (
          <span className="figures">
            {end.type === "assistant.final" && `${describeUsage(end.payload.usage)} · `}
            {formatDuration(end.timestamp - startedAt)}
          </span>
        )}
        {traceHref && callsHref && (
          <span className="row">
            <Link href={traceHref(requestId)}>View trace</Link>
            <Link href={callsHref({ session: sessionId, turn: requestId })}>Model calls</Link>
          </span>
        )}
      </footer>
    </article>
  );
});

function describeUsage({ inputTokens, outputTokens, cacheReadTokens }: Usage): string {
  const cached = cacheReadTokens > 0 ? ` (${formatNumber(cacheReadTokens)} cached)` : "";
  return `${formatNumber(inputTokens)} tokens in${cached}, ${formatNumber(outputTokens)} out`;
}
