import { type ReactNode, useState } from "react";
import type { CallDetail, CallPart } from "../../wire/dev/calls.ts";
import { clip, printable } from "../../wire/text.ts";
import { Code, Json } from "../ui/content/code.tsx";
import { Button } from "../ui/controls/button.tsx";
import { Disclosure } from "../ui/controls/disclosure.tsx";
import { formatCount } from "../ui/format.ts";
import { Badge } from "../ui/status.tsx";

/** Of a long conversation, the newest are what an author looks for. */
const SHOWN_MESSAGES = 40;

export function ReadableRequest({ parts, settings, change }: CallDetail): ReactNode {
  const [isWhole, setWhole] = useState(false);
  const isNew = (place: number): boolean => !!change && !change.broken && place >= change.kept;
  const isBreak = (place: number): boolean => !!change?.broken && place === change.kept;
  const rows = parts.map((part, place) => ({
    section: part.section,
    row: <Part key={place} part={part} isNew={isNew(place)} isBreak={isBreak(place)} />,
  }));
  const [tools = [], system = [], messages = []] = ["tools", "system", "messages"].map((name) =>
    rows.filter(({ section }) => section === name).map(({ row }) => row),
  );
  const hidden = isWhole ? 0 : Math.max(0, messages.length - SHOWN_MESSAGES);
  return (
    <section className="stack parts" aria-label="Readable">
      <h3 className="muted">Readable</h3>
      <Disclosure summary="Settings">
        <Json value={settings} />
      </Disclosure>
      {tools.length > 0 && <Disclosure summary={formatCount(tools.length, "tool")}>{tools}</Disclosure>}
      {system}
      {hidden > 0 && (
        <Button onClick={() => setWhole(true)}>Show {formatCount(hidden, "earlier part")}</Button>
      )}
      {messages.slice(hidden)}
    </section>
  );
}

function Part({ part, isNew, isBreak }: { part: CallPart; isNew: boolean; isBreak: boolean }): ReactNode {
  const summary = (
    <>
      <span className="clipped">{printable(part.label)}</span>
      <span className="grow clipped muted">{printable(clip(part.text, 120))}</span>
      {isNew && <Badge tone="ok">New</Badge>}
      {isBreak && <Badge tone="warn">Broke here</Badge>}
    </>
  );
  return (
    <>
      <Disclosure summary={summary}>
        <Code text={part.text} />
      </Disclosure>
      {part.isCacheMark && <p className="cache-mark muted small">Marked for the cache up to here</p>}
    </>
  );
}

export function ReadableReply({ replyParts, status }: CallDetail): ReactNode {
  return (
    <section className="stack parts" aria-label="Readable">
      <h3 className="muted">Readable</h3>
      {replyParts.map(({ label, text }, place) => (
        <div key={place} className="field">
          <span>{label}</span>
          <Code text={text} />
        </div>
      ))}
      {replyParts.length === 0 && (
        <p className="muted">{status === "answered" ? "The reply was empty." : "No whole reply has come."}</p>
      )}
    </section>
  );
}
