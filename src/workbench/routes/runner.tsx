// Runs one route: its input and history on the left, and the run that the address names on the right.

import { type ReactNode, useState } from "react";
import { routeHref } from "../../wire/dev/addresses.ts";
import type { RunningRouteInvocation } from "../../wire/dev/invocations.ts";
import { isConversation, type Route } from "../../wire/dev/routes.ts";
import type { Target } from "../../wire/dev/schema.ts";
import { ApprovalNote } from "../bundle/approvals.tsx";
import { post, url } from "../client/api.ts";
import { InputForm } from "../form/input-form.tsx";
import { Frames } from "../protocol/frames.tsx";
import { navigate, useParameter } from "../ui/address.tsx";
import { LabelledSelect } from "../ui/controls/select.tsx";
import { Empty, Notice } from "../ui/status.tsx";
import { useAction } from "../ui/use-action.ts";
import { History } from "./history.tsx";
import { INVOCATIONS, useRouteState } from "./invocation.ts";
import { Result } from "./result.tsx";

const SCRIPT_SCHEMA = { properties: { args: { type: "array", items: { type: "string" } } } };

/** What the form starts from. Each new one starts it afresh. */
interface Start {
  count: number;
  target: Target;
  /** The fixture's place among the samples. */
  sample: string;
  input?: unknown;
  /** The run whose input the form has been given, or has itself sent. */
  runId?: string;
}

export function Runner({ route }: { route: Route }): ReactNode {
  const { id: routeId, kind, targets } = route;
  const id = useParameter("invocation");
  const mcpSession = useParameter("session");
  const state = useRouteState(routeId, id);
  const { runs, current } = state;
  const action = useAction();
  const samples = samplesOf(route);
  const [start, setStart] = useState<Start>({
    count: 0,
    target: "ab",
    sample: "0",
    input: samples[0]?.input,
  });
  const { target } = start;
  const startFrom = (next: Partial<Start>): void => setStart({ ...start, count: start.count + 1, ...next });

  if (current && current.id !== start.runId && !action.isBusy) {
    const { input, args, host = "ab" } = current;
    startFrom({ runId: current.id, target: host, sample: "", input: kind === "script" ? { args } : input });
  }

  async function run(input: unknown): Promise<void> {
    const given = kind === "script" ? (input as object) : { input };
    const request = { ...given, routeId, host: target === "ab" ? undefined : target, stream: true };
    const { invocation } = await post<{ invocation: RunningRouteInvocation }>(INVOCATIONS, request);
    setStart((latest) => ({ ...latest, runId: invocation.id }));
    navigate(routeHref(routeId, { invocation: invocation.id }));
  }

  const cancel = (runId: string): void => action.run(() => post(INVOCATIONS + url`/${runId}/cancel`));
  return (
    <div className="split workspace">
      <div className="scroll stack inputs">
        {route.description && <p className="muted">{route.description}</p>}
        {route.approval && <ApprovalNote {...route.approval} />}
        {(targets.length > 1 || samples.length > 0) && (
          <div className="row">
            <LabelledSelect
              label="Run as"
              options={targets}
              value={target}
              onChange={(next) => setStart({ ...start, target: next })}
            />
            {samples.length > 0 && (
              <LabelledSelect
                label="Fixture"
                options={[["", "None"], ...samples.map(({ label }, place) => [`${place}`, label] as const)]}
                value={start.sample}
                onChange={(sample) =>
                  startFrom({ input: undefined, ...(sample && samples[Number(sample)]), sample })
                }
              />
            )}
          </div>
        )}
        <InputForm
          key={start.count}
          schema={kind === "script" ? SCRIPT_SCHEMA : (route.inputSchema ?? {})}
          initial={start.input}
          isBusy={action.isBusy}
          onRun={(input) => action.run(() => run(input))}
          onCancel={current?.status === "running" ? () => cancel(current.id) : undefined}
        />
        <Notice>{action.error}</Notice>
        <History runs={runs} current={current} />
      </div>
      <section className="pane" aria-label="Result">
        {id && <Result id={id} isAgent={isConversation(kind)} {...state} />}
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

/** An event as `ab` spells it can be run as any target, and a host's own payload only as that host. */
function samplesOf({ fixtures }: Route): { label: string; input: unknown; target?: Target }[] {
  return fixtures.flatMap(({ label, inputs: { ab, ...native } }) => [
    { label, input: ab },
    ...Object.entries(native).map(([host, input]) => ({
      label: `The same, as ${host} sends it`,
      input,
      target: host as Target,
    })),
  ]);
}
