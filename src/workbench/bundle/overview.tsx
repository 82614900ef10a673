import type { ReactNode } from "react";
import type { BundleView, PolicyView } from "../../wire/dev/project.ts";
import type { RouteManifest } from "../../wire/dev/routes.ts";
import { Markdown } from "../ui/content/markdown.tsx";
import { Disclosure } from "../ui/controls/disclosure.tsx";
import { Facts, Section } from "../ui/facts.tsx";
import { Badge, Notice } from "../ui/status.tsx";
import { Approvals, cappedRules } from "./approvals.tsx";
import { ContextChart } from "./context-chart.tsx";

const POLICIES: Record<PolicyView["policy"], string> = {
  strict: "asks before every tool call",
  trusted: "asks before high-risk calls",
  autopilot: "never asks",
};

interface OverviewProps {
  bundle: BundleView;
  /** Absent while the MCP servers are starting. */
  listing?: RouteManifest;
}

export function Overview({ bundle, listing }: OverviewProps): ReactNode {
  const { problems = [], routes = [] } = listing ?? {};
  const { manifest, model, mode, servers, instructions, memorySeed, policy } = bundle;
  const serverNames = servers.map(({ name, transport, optional }) => {
    return `${name} (${transport}${optional ? ", optional" : ""})`;
  });
  return (
    <>
      <header className="bar">
        <h1 className="clipped">{manifest.name ?? manifest.id ?? "Unnamed bundle"}</h1>
        <Badge>{manifest.version}</Badge>
        <span className="grow clipped muted">{manifest.description}</span>
      </header>
      <div className="scroll">
        <div className="reading">
          <Notice tone="warn">{model.problem}</Notice>
          {problems.map(({ source, message }) => (
            <Notice key={source + message}>
              {message.startsWith("MCP server") ? message : `${source}: ${message}`}
            </Notice>
          ))}
          <div className="columns">
            <Section title="Agent">
              <Facts>
                {{
                  Id: manifest.id,
                  Model: model.id ?? "none chosen",
                  Mode: mode,
                  "MCP servers": serverNames.join(", "),
                  Folder: bundle.projectRoot,
                }}
              </Facts>
            </Section>
            <Policy {...policy} capped={cappedRules(routes)} />
          </div>
          <ContextChart />
          {listing && <Approvals routes={routes} />}
          {memorySeed.length > 0 && (
            <Section title="Seed memories" aside={<code className="muted">USER.md</code>}>
              {memorySeed.map(({ heading, content }) => (
                <Disclosure key={heading} summary={<span className="clipped">{heading}</span>}>
                  <Markdown text={content} />
                </Disclosure>
              ))}
            </Section>
          )}
          <Section title="Instructions" aside={<code className="muted">AGENTS.md</code>}>
            <Markdown text={instructions || "Write the agent's system prompt in `AGENTS.md`."} />
          </Section>
        </div>
      </div>
    </>
  );
}

function Policy(view: PolicyView & { capped: string[] }): ReactNode {
  const { policy, readsFreely, declared, allow, ask, deny, sandbox, capped } = view;
  const list = (rules: string[]): ReactNode =>
    rules.length > 0 && (
      <span className="rules">
        {[...new Set(rules)].map((rule) => (
          <code key={rule}>{rule}</code>
        ))}
      </span>
    );
  return (
    <Section title="Effective policy">
      <Facts>
        {{
          Approval: `${policy}: ${readsFreely ? "asks before every call that does more than read" : POLICIES[policy]}`,
          Declared: declared !== policy && `${declared}, which the operator's settings override`,
          Allow: list(allow.filter((rule) => !capped.includes(rule))),
          Capped: capped.length > 0 && (
            <>
              {list(capped)}
              <span className="muted small">No effect: --max-approval overrides them.</span>
            </>
          ),
          Ask: list(ask),
          Deny: list(deny),
          Sandbox: `one per ${sandbox.scope}, ${describeNetwork(sandbox.network)}`,
        }}
      </Facts>
    </Section>
  );
}

function describeNetwork(network: boolean | string[]): string {
  if (Array.isArray(network)) return `reaching ${network.join(", ")}`;
  return network ? "with network" : "no network";
}
