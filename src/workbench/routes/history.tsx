import type { ReactNode } from "react";
import { routeHref } from "../../wire/dev/addresses.ts";
import { Link } from "../ui/address.tsx";
import { Section } from "../ui/facts.tsx";
import { formatClock, formatDuration } from "../ui/format.ts";
import { Dot } from "../ui/status.tsx";
import { durationOf, type RouteState, statusOf } from "./invocation.ts";

export function History({ runs, current }: Pick<RouteState, "runs" | "current">): ReactNode {
  if (runs.length === 0) return null;
  return (
    <Section title="History">
      <div className="history">
        {runs.map((run) => {
          const [tone, standing] = statusOf(run);
          const href = routeHref(run.routeId, { invocation: run.id });
          return (
            <Link key={run.id} className="item" href={href} isCurrent={run === current}>
              <Dot tone={tone} label={standing} />
              <time>{formatClock(run.startedAt)}</time>
              <span className="grow clipped muted">{run.host ? `${standing} as ${run.host}` : standing}</span>
              <span className="figure">{run.status !== "running" && formatDuration(durationOf(run))}</span>
            </Link>
          );
        })}
      </div>
    </Section>
  );
}
