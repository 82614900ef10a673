// Runs one route: its input and history on the left, and the run that the address names on the right.

import { type ReactNode, useState } from "react";
import type { JsonSchema } from "../../wire/content.ts";
import { routeHref } from "../../wire/dev/addresses.ts";
import type { RouteInvocationSummary, RunningRouteInvocation } from "../../wire/dev/invocations.ts";
import { type Fixture, isConversation, type Route } from "../../wire/dev/routes.ts";
import type { Target } from "../../wire/dev/schema.ts";
import { post, url } from "../client/api.ts";
import { useStream } from "../client/hooks.ts";
import { InputForm } from "../form/input-form.tsx";
import { Frames } from "../protocol/frames.tsx";
import { navigate, useParameter } from "../ui/address.tsx";
import { LabelledSelect } from "../ui/select.tsx";
import { Empty, Notice } from "../ui/status.tsx";
import { useAction } from "../ui/use-action.ts";
import { History } from "./history.tsx";
import { INVOCATIONS, WATCHING } from "./invocation.ts";
import { Result } from "./result.tsx";

const SCRIPT_SCHEMA = { properties: { args: { type: "array", items: { type: "string" } } } };

/** What the form starts from. Each new one starts it afresh. */
interface Start {
  count: number;
  target: Target;
  fixtureId?: string;
  input?: unknown;
}

export function Runner({ route }: { route: Route }): ReactNode {
  const { id: routeId, kind, targets, fixtures } = route;
  const id = useParameter("invocation");
  const mcpSession = useParameter("session");
  const watched = useStream(id && INVOCATIONS + url`/${id}/stream`, WATCHING);
  const isRunning = id !== undefined && !watched.error && !watched.data?.final;
  const action = useAction();
  const [start, setStart] = useState<Start>({ count: 0, ...fromFixture(fixtures[0], "ab") });
  const { target } = start;
  const startFrom = (next: Omit<Start, "count">): void => setStart({ count: start.count + 1, ...next });
  const fixtureNamed = (name?: string): Fixture | undefined => fixtures.find(({ id }) => id === name);

  function changeTarget(next: Target): void {
    // Each host spells an event its own way, but a tool's input is the same for all.
    if (kind !== "event") setStart({ ...start, target: next });
    else startFrom(fromFixture(fixtureNamed(start.fixtureId) ?? fixtures[0], next));
  }

  function reuse({ input, args, host }: RouteInvocationSummary): void {
    startFrom({ target: host ?? "ab", input: kind === "script" ? { args } : input });
  }

  async function run(input: unknown): Promise<void> {
    const given = kind === "script" ? (input as object) : { input };
    const request = { ...given, routeId, host: target === "ab" ? undefined : target, stream: true };
    const { invocation } = await post<{ invocation: RunningRouteInvocation }>(INVOCATIONS, request);
    navigate(routeHref(routeId, { invocation: invocation.id }));
  }

  return (
    <div className="split workspace">
      <div className="scroll stack inputs">
        {route.description && <p className="muted">{route.description}</p>}
        {(targets.length > 1 || fixtures.length > 0) && (
          <div className="row">
            <LabelledSelect label="Run as" options={targets} value={target} onChange={changeTarget} />
            {fixtures.length > 0 && (
              <LabelledSelect
                label="Fixture"
                options={[["", "None"], ...fixtures.map(({ id, label }) => [id, label] as const)]}
                value={start.fixtureId ?? ""}
                onChange={(name) => startFrom(fromFixture(fixtureNamed(name), target))}
              />
            )}
          </div>
        )}
        <InputForm
          key={start.count}
          schema={schemaOf(route, target)}
          initial={start.input}
          isBusy={action.isBusy}
          onRun={(input) => action.run(() => run(input))}
          onCancel={isRunning ? () => action.run(() => post(INVOCATIONS + url`/${id}/cancel`)) : undefined}
        />
        <Notice>{action.error}</Notice>
        <History routeId={routeId} current={id} version={`${id} ${isRunning}`} />
      </div>
      <section className="pane" aria-label="Result">
        {id && <Result id={id} isAgent={isConversation(kind)} watched={watched} onReuse={reuse} />}
        {!id && mcpSession && <Frames key={mcpSession} sessionId={mcpSession} />}
        {!id && !mcpSession && (
          <Empty icon="play" title="Run it to see the result">
            <p>Running a route here counts as your approval. Deny rules still apply.</p>
          </Empty>
        )}
      </section>
    </div>
  );
}

/** A host's own event has none, so it is written as JSON. */
function schemaOf({ kind, inputSchema = {} }: Route, target: Target): JsonSchema | undefined {
  if (kind === "script") return SCRIPT_SCHEMA;
  return kind === "event" && target !== "ab" ? undefined : inputSchema;
}

function fromFixture(fixture: Fixture | undefined, target: Target): Omit<Start, "count"> {
  return { target, fixtureId: fixture?.id, input: fixture?.inputs[target] };
}
