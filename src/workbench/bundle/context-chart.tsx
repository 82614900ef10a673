import type { ReactNode } from "react";
import type { ContextPart, ContextReply } from "../../wire/dev/project.ts";
import { useBuilt } from "../client/project.ts";
import { Section } from "../ui/facts.tsx";
import { formatNumber } from "../ui/format.ts";
import { Notice } from "../ui/status.tsx";
import { Track } from "../ui/track.tsx";

const PERCENT = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 });

const TOOL_LABELS: Record<string, string> = { builtin: "Built-in tools", bundle: "The bundle's tools" };

const labelOf = ({ kind, label }: ContextPart): string =>
  kind === "tools" ? (TOOL_LABELS[label] ?? `MCP: ${label}`) : label;

/** What the model is sent before the user has said a word, largest first. */
export function ContextChart(): ReactNode {
  const { data, error } = useBuilt<ContextReply>("/api/project/context");
  const { parts = [], window } = data?.context ?? {};
  const sorted = parts.toSorted((a, b) => b.tokens - a.tokens);
  const total = parts.reduce((sum, { tokens }) => sum + tokens, 0);
  const share = window ? `, ${PERCENT.format(total / window)} of the model's window` : "";
  const summary = data ? `About ${formatNumber(total)} tokens${share}` : !error && "Measuring…";
  return (
    <Section title="Context before the first message" aside={<span className="muted small">{summary}</span>}>
      <Notice tone="warn">{error}</Notice>
      <ul className="chart">
        {sorted.map((part) => (
          <li key={`${part.kind} ${part.label}`} data-kind={part.kind}>
            <span className="clipped">{labelOf(part)}</span>
            <Track tone="busy" part={{ start: 0, end: part.tokens }} whole={{ start: 0, end: total }} />
            <span className="figure">{formatNumber(part.tokens)}</span>
          </li>
        ))}
      </ul>
    </Section>
  );
}
