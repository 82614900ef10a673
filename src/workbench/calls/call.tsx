import { type ReactNode, useState } from "react";
import { callsHref, chatHref, traceHref } from "../../wire/dev/addresses.ts";
import type { CallChange, CallDetail } from "../../wire/dev/calls.ts";
import { dollars, printable } from "../../wire/text.ts";
import { Diff } from "../chat/diff.tsx";
import { Link } from "../ui/address.tsx";
import { Tabs } from "../ui/controls/tabs.tsx";
import { Facts, Section } from "../ui/facts.tsx";
import { formatClock, formatDuration, formatNumber } from "../ui/format.ts";
import { useIsNarrow } from "../ui/screen.ts";
import { Badge, Notice } from "../ui/status.tsx";
import { Bytes } from "./bytes.tsx";
import { ReadableReply, ReadableRequest } from "./readable.tsx";
import { cachedShare, cacheVerdict, STATUSES, titleOf } from "./words.ts";

const SIDES = ["Request", "Reply"] as const;

export function CallView({ call, session }: { call: CallDetail; session?: string }): ReactNode {
  const [side, setSide] = useState<(typeof SIDES)[number]>("Request");
  const isNarrow = useIsNarrow();
  const [tone, status] = STATUSES[call.status];
  const [cacheTone, verdict] = cacheVerdict(call);
  const within = session ? { session } : {};
  const { id, change } = call;
  return (
    <>
      <header className="bar">
        {isNarrow && <Link href={callsHref(within)}>Calls</Link>}
        <h2 className="clipped">{titleOf(call)}</h2>
        <Badge tone={tone}>{status}</Badge>
        <Link className="end" href={chatHref(call.sessionId)}>
          Chat
        </Link>
        <Link href={traceHref(call.requestId)}>Trace</Link>
      </header>
      <div className="scroll stack" key={id}>
        <Notice>{call.error && printable(call.error)}</Notice>
        <Figures {...call} />
        <Section
          title="Since the call before"
          aside={change && <Link href={callsHref({ ...within, call: change.previousId })}>Open it</Link>}
        >
          <Notice tone={cacheTone}>{printable(verdict)}</Notice>
          {change && <Changes {...change} />}
        </Section>
        <Section
          title="What was said"
          aside={<Tabs label="Side" names={SIDES} current={side} onChange={setSide} />}
        >
          <div className="columns">
            {side === "Request" ? <ReadableRequest {...call} /> : <ReadableReply {...call} />}
            <Bytes key={side} call={call} side={side === "Request" ? "request" : "reply"} />
          </div>
        </Section>
      </div>
    </>
  );
}

function Figures({
  model,
  fallbackFrom,
  attempt,
  startedAt,
  durationMs,
  usage,
  status,
}: CallDetail): ReactNode {
  const { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens, costUsd } = usage;
  const isCounted = inputTokens + outputTokens > 0;
  return (
    <div className="columns figures-of-call">
      <Facts>
        {{
          Model: model,
          "In place of": fallbackFrom,
          Attempt: attempt > 1 && attempt,
          Started: formatClock(startedAt),
          Took: durationMs !== undefined && formatDuration(durationMs),
        }}
      </Facts>
      <Facts>
        {isCounted
          ? {
              Tokens: `${formatNumber(inputTokens)} in, ${formatNumber(outputTokens)} out`,
              "Read from the cache": `${formatNumber(cacheReadTokens)}${cacheReadTokens > 0 ? ` (${cachedShare(usage)})` : ""}`,
              "Written to the cache": cacheWriteTokens > 0 && formatNumber(cacheWriteTokens),
              Cost: costUsd === undefined ? "The model's price is unknown" : dollars(costUsd),
            }
          : { Tokens: status !== "running" && "None were counted" }}
      </Facts>
    </div>
  );
}

function Changes({ broken, settings }: CallChange): ReactNode {
  const changed = settings.map(({ name, before = "not set", after = "not set" }) => [
    name,
    <code key={name}>{printable(`${before} → ${after}`)}</code>,
  ]);
  return (
    <>
      {broken && (
        <Diff change={{ path: broken.label, before: `${broken.before}\n`, after: `${broken.after}\n` }} />
      )}
      {changed.length > 0 && <Facts>{Object.fromEntries(changed)}</Facts>}
    </>
  );
}
