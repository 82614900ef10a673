// Which tools run, ask or are denied when the model calls them.
import type { ReactNode } from "react";
import { routeHref } from "../../wire/dev/addresses.ts";
import type { Route, RouteApproval } from "../../wire/dev/routes.ts";
import { Link } from "../ui/address.tsx";
import { Section } from "../ui/facts.tsx";
import { Badge, type Tone } from "../ui/status.tsx";

const DECISIONS: Record<RouteApproval["decision"], [Tone, string]> = {
  deny: ["bad", "denied"],
  ask: ["warn", "asks"],
  allow: ["ok", "runs"],
};

export function Decision({ decision }: Pick<RouteApproval, "decision">): ReactNode {
  const [tone, text] = DECISIONS[decision];
  return <Badge tone={tone}>{text}</Badge>;
}

function explain({ risk, reason, varies }: RouteApproval): string {
  const parts = [risk === "none" ? "no risk" : `${risk} risk`, reason, varies && "depends on the input"];
  return parts.filter(Boolean).join("; ");
}

export function ApprovalNote(approval: RouteApproval): ReactNode {
  return (
    <p className="muted">
      For the model: <Decision {...approval} /> {explain(approval)}
    </p>
  );
}

/** The allow rules that spare no tool a question, because the operator's ceiling overrides them. */
export function cappedRules(routes: Route[]): string[] {
  const uses = Map.groupBy(
    routes.flatMap(({ approval }) => approval?.allowRules ?? []),
    ({ rule }) => rule,
  );
  return [...uses].flatMap(([rule, all]) => (all.every(({ isCapped }) => isCapped) ? rule : []));
}

export function Approvals({ routes }: { routes: Route[] }): ReactNode {
  // What the author wrote comes before what every bundle has.
  const tools = routes.toSorted((a, b) => Number(a.group === "builtin") - Number(b.group === "builtin"));
  const row = ({ id, name, group, approval }: Route): ReactNode =>
    approval && (
      <li key={id}>
        <Decision {...approval} />
        <Link href={routeHref(id)}>{`${group}/${name}`}</Link>
        <span className="muted small">{explain(approval)}</span>
      </li>
    );
  return (
    <Section title="Tools" aside={<span className="muted small">When the model calls them</span>}>
      <ul className="approvals">{tools.map(row)}</ul>
    </Section>
  );
}
