import { lazy, type ReactNode, Suspense } from "react";
import { traceHref } from "../../wire/dev/addresses.ts";
import type { HostSession } from "../../wire/dev/sessions.ts";
import type { TraceEntry } from "../../wire/dev/trace.ts";
import { post, remove, url } from "../client/api.ts";
import { useResource } from "../client/hooks.ts";
import { useEpochId } from "../client/project.ts";
import { SpanCells } from "../trace/span-row.tsx";
import { spansOf } from "../trace/spans.ts";
import { Link, navigate } from "../ui/address.tsx";
import { Button } from "../ui/controls/button.tsx";
import { Badge, Notice } from "../ui/status.tsx";
import { useAction } from "../ui/use-action.ts";
import { Windowed } from "../ui/windowed.tsx";
import { startSession, statusOf } from "./hosts.ts";

const Terminal = lazy(async () => ({ default: (await import("./terminal.tsx")).Terminal }));

interface SessionViewProps {
  id: string;
  session?: HostSession;
  entries: TraceEntry[];
  /** Its state is no longer what `session` says. */
  onChange(): void;
}

export function SessionView({ id, session, entries, onChange }: SessionViewProps): ReactNode {
  return (
    <div className="split">
      <section className="pane">
        {session && <Controls {...session} />}
        <Suspense>
          <Terminal id={id} onChange={onChange} />
        </Suspense>
      </section>
      <Activity id={id} entries={entries} />
    </div>
  );
}

function Controls(session: HostSession): ReactNode {
  const { id, state, cols, rows, prompt, authority } = session;
  const path = url`/api/sessions/${id}`;
  const [tone, standing] = statusOf(session);
  const isStale = useEpochId() !== authority.epochId && state === "running";
  const { run, isBusy, error } = useAction();
  const restart = (withoutPrompt: boolean): void =>
    run(() => startSession(`${path}/restart`, { cols, rows, withoutPrompt }));
  return (
    <>
      <header className="bar">
        <Badge tone={tone}>{standing}</Badge>
        {isStale && <Badge tone="warn">stale: restart to use the new build</Badge>}
        <span className="grow clipped muted small">{`${cols} × ${rows}`}</span>
        <fieldset className="row" disabled={isBusy}>
          <Button icon="restart" onClick={() => restart(true)}>
            Restart
          </Button>
          {prompt && (
            <Button title={prompt} onClick={() => restart(false)}>
              Restart with prompt
            </Button>
          )}
          {state === "running" ? (
            <Button icon="stop" onClick={() => run(() => post(`${path}/terminate`))}>
              End
            </Button>
          ) : (
            <Button icon="close" onClick={() => run(() => remove(path).then(() => navigate("/sessions")))}>
              Remove
            </Button>
          )}
        </fieldset>
      </header>
      <Notice>{error}</Notice>
    </>
  );
}

function Activity({ id, entries }: Pick<SessionViewProps, "id" | "entries">): ReactNode {
  const news = entries.findLast(({ correlation }) => correlation.sessionId === id)?.id;
  const { data } = useResource<{ entries: TraceEntry[] }>(url`/api/sessions/${id}/activity`, news);
  const spans = spansOf(data?.entries ?? []);
  return (
    <aside className="pane inspector rows">
      <header className="bar">
        <h2 className="grow">Activity</h2>
        <Link href={traceHref(id)}>View trace</Link>
      </header>
      <Windowed label="Activity" items={spans} keyOf={({ first }) => first.id} followsEnd>
        {(span) => {
          const { executionId, mcpSessionId } = span.first.correlation;
          return (
            <Link className="item" href={traceHref(executionId ?? mcpSessionId ?? id)}>
              <SpanCells span={span} />
            </Link>
          );
        }}
      </Windowed>
    </aside>
  );
}
