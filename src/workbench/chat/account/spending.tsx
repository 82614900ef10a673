import type { ReactNode } from "react";
import { formatCount, formatNumber } from "../../ui/format.ts";
import { Notice } from "../../ui/status.tsx";
import { useChat } from "../context.ts";
import { useReply } from "../hooks.ts";

const DAYS = 30;
const MOMENT = new Intl.DateTimeFormat(undefined, { weekday: "long", hour: "numeric", minute: "2-digit" });
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeZone: "UTC" });
const CENTS = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });

const formatCost = (usd: number): string => (usd > 0 && usd < 0.005 ? "<$0.01" : CENTS.format(usd));

export function Spending(): ReactNode {
  const { data, error } = useReply(useChat().link, "usage", { days: DAYS });
  if (!data) return <Notice>{error}</Notice>;
  const { spentUsd, limitUsd, resetsAt, days = [] } = data;
  const unpriced = days.reduce((sum, { unpricedCalls }) => sum + unpricedCalls, 0);
  return (
    <section className="stack" aria-label="Spending">
      <h2>Spending</h2>
      <p>
        <strong className="amount">{formatCost(spentUsd)}</strong>{" "}
        <span className="muted">{limitUsd === undefined ? "today" : `of ${formatCost(limitUsd)} today`}</span>
      </p>
      {limitUsd !== undefined && (
        <>
          <progress aria-label="Share of today's limit" value={spentUsd} max={limitUsd} />
          <p className="muted">Your limit starts again on {MOMENT.format(resetsAt)}.</p>
        </>
      )}
      {days.length > 0 && (
        <table className="days">
          <thead>
            <tr>
              <th>Day (UTC)</th>
              <th>Tokens</th>
              <th>Cost</th>
            </tr>
          </thead>
          <tbody>
            {days.toReversed().map(({ day, tokens, costUsd }) => (
              <tr key={day}>
                <td>{DAY.format(new Date(day))}</td>
                <td>{formatNumber(tokens)}</td>
                <td>{formatCost(costUsd)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
      {unpriced > 0 && (
        <p className="muted">The costs leave out {formatCount(unpriced, "call")} with no known price.</p>
      )}
    </section>
  );
}
