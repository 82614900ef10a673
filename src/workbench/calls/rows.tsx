import type { ReactNode } from "react";
import { addUsage, NO_USAGE } from "../../wire/content.ts";
import { callsHref } from "../../wire/dev/addresses.ts";
import type { CallSummary } from "../../wire/dev/calls.ts";
import { dollars, printable } from "../../wire/text.ts";
import { Link } from "../ui/address.tsx";
import { formatClock, formatNumber } from "../ui/format.ts";
import { Badge, Dot } from "../ui/status.tsx";
import { cachedShare, STATUSES, titleOf } from "./words.ts";

interface RowsProps {
  calls: CallSummary[];
  current?: string;
  session?: string;
}

/** The newest turn first, and within a turn each subagent's calls under the one that started it. */
export function CallRows({ calls, current, session }: RowsProps): ReactNode {
  const ids = new Set(calls.map(({ id }) => id));
  const children = Map.groupBy(calls, ({ parentId }) => parentId);
  const turns = Map.groupBy(calls, ({ sessionId, requestId }) => `${sessionId} ${requestId}`);

  const list = (siblings?: CallSummary[]): ReactNode =>
    siblings && (
      <ol>
        {siblings.map((call) => (
          <li key={call.id}>
            <Row
              call={call}
              href={callsHref({ ...(session && { session }), call: call.id })}
              isCurrent={call.id === current}
            />
            {list(children.get(call.id))}
          </li>
        ))}
      </ol>
    );

  return [...turns].reverse().map(([key, ofTurn]) => {
    const { costUsd } = ofTurn.map(({ usage }) => usage).reduce(addUsage, NO_USAGE);
    return (
      <section key={key} className="picker-group">
        <h2 className="row muted small">
          <span className="grow">Turn at {formatClock(ofTurn[0]?.startedAt ?? 0)}</span>
          {!!costUsd && dollars(costUsd)}
        </h2>
        {list(ofTurn.filter(({ parentId = "" }) => !ids.has(parentId)))}
      </section>
    );
  });
}

const reveal = (element: HTMLElement | null): void => void element?.scrollIntoView({ block: "nearest" });

function Row({ call, href, isCurrent }: { call: CallSummary; href: string; isCurrent: boolean }): ReactNode {
  const { status, attempt, fallbackFrom, breaksPrefix, usage, gist, error } = call;
  const [tone, label] = STATUSES[status];
  return (
    <Link className="item" href={href} isCurrent={isCurrent} ref={isCurrent ? reveal : undefined}>
      <span className="row">
        <Dot tone={tone} label={label} />
        <span className="clipped">{titleOf(call)}</span>
        {attempt > 1 && <Badge tone="warn">Retry</Badge>}
        {fallbackFrom ? (
          <Badge tone="warn">Fallback</Badge>
        ) : (
          breaksPrefix && <Badge tone="warn">Prefix broke</Badge>
        )}
        {usage.inputTokens > 0 && <span className="figure end">{formatNumber(usage.inputTokens)} in</span>}
      </span>
      <span className="row muted small">
        <span className="grow clipped">{printable(error ?? gist) || label}</span>
        {usage.cacheReadTokens > 0 && <span className="figure">{cachedShare(usage)} cached</span>}
      </span>
    </Link>
  );
}
