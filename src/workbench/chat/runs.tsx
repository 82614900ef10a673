// For the operator: the runs of schedules and webhooks, those that wait for an answer first.
import { type ReactNode, useEffect, useState } from "react";
import type { Run } from "../../wire/runs.ts";
import { dollars } from "../../wire/text.ts";
import { Link } from "../ui/address.tsx";
import { formatWhen } from "../ui/format.ts";
import { Badge, type Tone } from "../ui/status.tsx";
import { Windowed } from "../ui/windowed.tsx";
import type { ChatLink } from "./hooks.ts";

const REFRESH_MS = 3000;

const TONES: Record<Run["status"], Tone> = {
  queued: "neutral",
  running: "busy",
  waiting: "warn",
  answered: "ok",
  incomplete: "bad",
  failed: "bad",
  interrupted: "neutral",
};

/** Any replica may start one, so they are asked for again and again. */
export function useRuns({ socket, state }: ChatLink, isWanted?: boolean): Run[] {
  const [runs, setRuns] = useState<Run[]>([]);
  useEffect(() => {
    if (!isWanted || state !== "online") return;
    const load = (): void =>
      void socket.request("run-list", {}).then((list) => setRuns(list.runs), console.warn);
    load();
    const timer = setInterval(load, REFRESH_MS);
    return () => clearInterval(timer);
  }, [socket, state, isWanted]);
  return runs.filter(({ sessionId }) => sessionId);
}

interface RunListProps {
  runs: Run[];
  current?: string;
  hrefOf(session: string): string;
}

export function RunList({ runs, current, hrefOf }: RunListProps): ReactNode {
  if (runs.length === 0) return null;
  return (
    <>
      <header className="bar">
        <h2>Runs</h2>
      </header>
      <Windowed label="Runs" items={runs} rowHeight={32} keyOf={({ id }) => id}>
        {({ trigger, status, sessionId = "", createdAt, costUsd }) => (
          <Link className="item" href={hrefOf(sessionId)} isCurrent={sessionId === current}>
            <span className="grow clipped" title={costUsd === undefined ? undefined : dollars(costUsd)}>
              {trigger}
            </span>
            <Badge tone={TONES[status]}>{status}</Badge>
            <time className="muted small">{formatWhen(createdAt)}</time>
          </Link>
        )}
      </Windowed>
    </>
  );
}
