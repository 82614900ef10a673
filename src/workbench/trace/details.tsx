import type { ReactNode } from "react";
import { callsHref, traceHref } from "../../wire/dev/addresses.ts";
import type { TraceEntry } from "../../wire/dev/trace.ts";
import { Link } from "../ui/address.tsx";
import { Json } from "../ui/content/code.tsx";
import { Button } from "../ui/controls/button.tsx";
import { Facts, Section } from "../ui/facts.tsx";
import { formatClock } from "../ui/format.ts";
import { type Span, titleOf } from "./spans.ts";

/** By the start of an entry's `href`. */
const DESTINATIONS = {
  "/chat": "Open the chat",
  "/sessions": "Open the terminal",
  "/routes": "Open the route",
  "/advanced/protocol": "Open the frames",
  "/problems": "Open the problems",
  "/advanced/logs": "Open the logs",
};

export function SpanDetails({ span, onClose }: { span: Span; onClose(): void }): ReactNode {
  const { first, last } = span;
  const href = last.href ?? first.href;
  const destination = Object.entries(DESTINATIONS).find(([path]) => href?.startsWith(path))?.[1];
  const { sessionId: session = "", executionId } = first.correlation;
  const call = first.kind.startsWith("kernel.model.") && executionId;
  const ids = Object.entries({ ...first.correlation, ...last.correlation }).map(([name, id]) => [
    name,
    <Link key={name} href={traceHref(id)}>
      {id}
    </Link>,
  ]);
  return (
    <aside className="pane inspector" aria-label="Details">
      <header className="bar">
        <h2 className="grow clipped">{titleOf(span)}</h2>
        <Button look="quiet" icon="close" label="Close details" onClick={onClose} />
      </header>
      <div className="scroll stack">
        {href && (
          <Link className="button" href={href}>
            {destination ?? "Open"}
          </Link>
        )}
        {call && (
          <Link className="button" href={callsHref({ session, call })}>
            Open the request and reply
          </Link>
        )}
        <Entry {...first} />
        {last !== first && <Entry {...last} />}
        {ids.length > 0 && (
          <Section title="Correlation">
            <Facts>{Object.fromEntries(ids)}</Facts>
          </Section>
        )}
      </div>
    </aside>
  );
}

function Entry({ kind, occurredAt, summary, details }: TraceEntry): ReactNode {
  return (
    <Section title={kind} aside={<time className="muted small">{formatClock(occurredAt)}</time>}>
      <p>{summary}</p>
      {Object.keys(details ?? {}).length > 0 && <Json value={details} />}
    </Section>
  );
}
