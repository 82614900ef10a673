import type { ReactNode } from "react";
import { useView } from "./address.tsx";
import { Button } from "./controls/button.tsx";
import { formatClock, formatCount } from "./format.ts";
import { Notice } from "./status.tsx";
import { Windowed } from "./windowed.tsx";

/** Says how much of a numbered history is no longer there. */
export function GapNotice({ items }: { items: readonly { sequence: number }[] }): ReactNode {
  const missing = (items.at(-1)?.sequence ?? 0) - items.length;
  return (
    <Notice tone="neutral">
      {missing > 0 && `${formatCount(missing, "earlier record")} dropped: only the newest are kept.`}
    </Notice>
  );
}

interface FeedProps<T> {
  label: string;
  items: T[];
  row(item: T): ReactNode;
  details(item: T): ReactNode;
}

/** Records in order of time, with the chosen one opened underneath. */
export function Feed<T extends { sequence: number; occurredAt: string }>(props: FeedProps<T>): ReactNode {
  const { label, items, row, details } = props;
  const [open, setOpen] = useView("record", "");
  const chosen = items.find(({ sequence }) => `${sequence}` === open);
  return (
    <>
      <div className="pane rows">
        <Windowed label={label} items={items} keyOf={({ sequence }) => sequence} followsEnd>
          {(item) => (
            <button
              type="button"
              className="item"
              aria-pressed={item.sequence === chosen?.sequence}
              onClick={() => setOpen(`${item.sequence}`)}
            >
              <time className="muted small">{formatClock(item.occurredAt)}</time>
              {row(item)}
            </button>
          )}
        </Windowed>
      </div>
      {chosen && (
        <section className="pane drawer" aria-label="Details">
          <header className="bar">
            {row(chosen)}
            <Button look="quiet" icon="close" label="Close details" onClick={() => setOpen("")} />
          </header>
          <div className="scroll stack">{details(chosen)}</div>
        </section>
      )}
    </>
  );
}
