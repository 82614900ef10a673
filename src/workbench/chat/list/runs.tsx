// For the operator: the runs of schedules and webhooks, those that wait for an answer first.
import type { ReactNode } from "react";
import type { Run } from "../../../wire/serving/runs.ts";
import { dollars, printable } from "../../../wire/text.ts";
import { Link } from "../../ui/address.tsx";
import { Button } from "../../ui/controls/button.tsx";
import { formatWhen } from "../../ui/format.ts";
import { reachableIfScrolling } from "../../ui/screen.ts";
import { Badge, Notice, type Tone } from "../../ui/status.tsx";
import { useAction } from "../../ui/use-action.ts";
import { hrefOf, useChat } from "../context.ts";

const TONES: Record<Run["status"], Tone> = {
  queued: "neutral",
  running: "busy",
  waiting: "warn",
  answered: "ok",
  incomplete: "bad",
  failed: "bad",
  interrupted: "neutral",
};

export function Runs({ runs, error }: { runs?: Run[]; error?: string }): ReactNode {
  return (
    <div className="sheet-page" ref={reachableIfScrolling}>
      <div className="chat-column">
        <section className="stack">
          <p className="muted">
            What schedules and webhooks have started. Open a run to read it, or to answer it.
          </p>
          <Notice>{error}</Notice>
          {runs && (
            <ul className="records" aria-label="Runs">
              {runs.length === 0 && <li className="muted">None yet.</li>}
              {runs.map((run) => (
                <RunRow key={run.id} run={run} />
              ))}
            </ul>
          )}
        </section>
      </div>
    </div>
  );
}

function RunRow({ run }: { run: Run }): ReactNode {
  const { trigger, status, sessionId, createdAt, costUsd, error, undelivered } = run;
  const trouble = error ?? (undelivered && `Not delivered: ${undelivered}`);
  return (
    <li>
      <div className="grow">
        {sessionId ? <Link href={hrefOf({ session: sessionId })}>{trigger}</Link> : trigger}
        <p className="muted small">
          {formatWhen(createdAt)}
          {costUsd !== undefined && ` · ${dollars(costUsd)}`}
        </p>
        {trouble && <p className="asked muted small">{printable(trouble)}</p>}
      </div>
      <Badge tone={TONES[status]}>{status}</Badge>
    </li>
  );
}

/** Stands in for the box to write in. */
export function RunFooter({ sessionId, isRunning }: { sessionId: string; isRunning: boolean }): ReactNode {
  const { socket } = useChat().link;
  const action = useAction();
  return (
    <div className="chat-column stack">
      <Notice>{action.error}</Notice>
      <div className="row">
        <p className="grow muted">A trigger started this run. You can answer it, but not write in it.</p>
        {isRunning && (
          <Button
            icon="stop"
            onClick={() => action.run(() => socket.request("session-interrupt", { sessionId }))}
          >
            Stop
          </Button>
        )}
      </div>
    </div>
  );
}
