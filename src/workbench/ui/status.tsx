// Status indicators, from a dot to a whole pane.
import type { ReactNode } from "react";
import { Icon, type IconName } from "./icon.tsx";

export type Tone = "neutral" | "busy" | "ok" | "warn" | "bad";

interface Toned {
  tone?: Tone;
  children: ReactNode;
}

export function Dot({ tone, label }: { tone: Tone; label: string }): ReactNode {
  return <span className={`dot ${tone}`} role="img" aria-label={label} title={label} />;
}

export function Badge({ tone = "neutral", children }: Toned): ReactNode {
  return <span className={`badge ${tone}`}>{children}</span>;
}

/** Shows nothing when it has nothing to say, so that an optional error can be passed as it is. */
export function Notice({ tone = "bad", children }: Toned): ReactNode {
  if (!children) return null;
  return (
    <div className={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      {children}
    </div>
  );
}

interface EmptyProps {
  icon: IconName;
  title: string;
  children?: ReactNode;
}

export function Empty({ icon, title, children }: EmptyProps): ReactNode {
  return (
    <div className="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      {children}
    </div>
  );
}
