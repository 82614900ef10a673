// What a finished run has besides its document.
import type { ReactNode } from "react";
import type { Projection, Provenance, RouteInvocation, Timing } from "../../wire/dev/invocations.ts";
import { useEpochId } from "../client/project.ts";
import { Code, Json } from "../ui/content/code.tsx";
import { Facts, Section } from "../ui/facts.tsx";
import { formatDuration, formatNumber } from "../ui/format.ts";
import { covering, Track } from "../ui/track.tsx";

export function Projections({ model, mcp, cli, hosts = [] }: Projection): ReactNode {
  if (mcp === undefined && !cli && hosts.length === 0) {
    return <p className="muted">This run gave no result.</p>;
  }
  return (
    <>
      {model && (
        <Section title="To the model">
          <Code text={model} />
        </Section>
      )}
      {mcp !== undefined && (
        <Section title="To an MCP client">
          <Json value={mcp} />
        </Section>
      )}
      {cli && (
        <Section title="In a terminal" aside={<span className="muted small">exit {cli.exitCode}</span>}>
          <Code text={cli.text} />
        </Section>
      )}
      {hosts.map(({ host, native }) => (
        <Section key={host} title={`To ${host}`}>
          <Json value={native ?? null} />
        </Section>
      ))}
    </>
  );
}

export function RunDetails({ invocation }: { invocation: RouteInvocation }): ReactNode {
  const { id, epochId, input, args, timings, context, providers, retention } = invocation;
  const isCurrent = useEpochId() === epochId;
  const used = providers.map(({ name, status }) => (status === "failed" ? `${name} (failed)` : name));
  const evicted =
    retention && `${formatNumber(retention.evictedEvents)} of ${formatNumber(retention.producedEvents)}`;
  return (
    <>
      <Section title="Timings">
        <Timings timings={timings} />
      </Section>
      <Section title="Input">
        <Json value={args ?? input ?? {}} />
      </Section>
      <Section title="Context">
        <Facts>
          {{
            Actor: describe(context.actor),
            Host: describe(context.host),
            Session: describe(context.session),
            Workspace: describe(context.workspace),
            Providers: used.join(", "),
            Invocation: id,
            Build: isCurrent ? epochId : `${epochId} (an earlier one)`,
            "Render events dropped": evicted,
          }}
        </Facts>
      </Section>
    </>
  );
}

function describe(provenance: Provenance<object>): ReactNode {
  if (provenance.state === "unavailable") return <span className="muted">{provenance.reason}</span>;
  return (
    <>
      {Object.values(provenance.value).join(", ")} <span className="muted">({provenance.source})</span>
    </>
  );
}

function Timings({ timings }: { timings: Timing[] }): ReactNode {
  const phases = timings.map(({ phase, startedAt, durationMs }) => {
    return { phase, durationMs, start: Date.parse(startedAt), end: Date.parse(startedAt) + durationMs };
  });
  const whole = covering(phases);
  return (
    <ul className="chart">
      {phases.map((part, place) => (
        <li key={place}>
          <span className="clipped">{part.phase}</span>
          <Track tone="busy" part={part} whole={whole} />
          <span className="figure">{formatDuration(part.durationMs)}</span>
        </li>
      ))}
    </ul>
  );
}
