import { type ReactNode, useState } from "react";
import { Icon } from "../icon.tsx";

/** A line that opens. What is inside is drawn only while it is open. */
export function Disclosure({ summary, children }: { summary: ReactNode; children: ReactNode }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <details className="disclosure" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Icon name="chevron" />
        {summary}
      </summary>
      {isOpen && <div className="stack">{children}</div>}
    </details>
  );
}
