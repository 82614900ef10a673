import { type ReactNode, useRef, useState } from "react";
import { clip } from "../../../wire/text.ts";
import { Button } from "../../ui/controls/button.tsx";
import { Confirm } from "../../ui/overlay/confirm.tsx";
import { Notice } from "../../ui/status.tsx";

interface Kept {
  id: string;
  text: string;
  detail: string;
}

interface KeptListProps {
  title: string;
  about: string;
  /** Absent while they are loaded. */
  items?: Kept[];
  error?: string;
  verb: string;
  onRemove(id: string): Promise<unknown>;
}

/** Things that are kept for the user, each of which they can remove. */
export function KeptList({ title, about, items, error, verb, onRemove }: KeptListProps): ReactNode {
  const [chosen, setChosen] = useState<Kept>();
  const section = useRef<HTMLElement>(null);

  async function remove({ id }: Kept): Promise<void> {
    await onRemove(id);
    // The dialog would give the focus back to a row that is gone.
    requestAnimationFrame(() => section.current?.focus());
  }

  return (
    <section ref={section} className="stack" aria-label={title} tabIndex={-1}>
      <h2>{title}</h2>
      <p className="muted">{about}</p>
      <Notice>{error}</Notice>
      {items && (
        <ul className="records">
          {items.length === 0 && <li className="muted">None yet.</li>}
          {items.map((item) => (
            <li key={item.id}>
              <div className="grow">
                <p className="asked" dir="auto">
                  {item.text}
                </p>
                <p className="muted small">{item.detail}</p>
              </div>
              <Button onClick={() => setChosen(item)}>{verb}</Button>
            </li>
          ))}
        </ul>
      )}
      {chosen && (
        <Confirm
          label={`${verb} this?`}
          verb={verb}
          onConfirm={() => remove(chosen)}
          onClose={() => setChosen(undefined)}
        >
          <p className="asked">{clip(chosen.text, 300)}</p>
        </Confirm>
      )}
    </section>
  );
}
