import { type ReactNode, useMemo, useState } from "react";
import { evalHref } from "../../wire/dev/addresses.ts";
import type { EvalCase, EvalRun, EvalRunRequest, EvalsView } from "../../wire/dev/evals.ts";
import { printable } from "../../wire/text.ts";
import { post } from "../client/api.ts";
import { type Folding, useResource, useStream } from "../client/hooks.ts";
import { useEpochId } from "../client/project.ts";
import { Link, useParameter } from "../ui/address.tsx";
import { Button } from "../ui/controls/button.tsx";
import { GuardedButton } from "../ui/controls/guarded-button.tsx";
import { useIsNarrow } from "../ui/screen.ts";
import { Dot, Empty, Notice } from "../ui/status.tsx";
import { useAction } from "../ui/use-action.ts";
import { CaseView, statusOf } from "./case.tsx";
import { ModelConsent } from "./consent.tsx";

/** Each message only says that the view has changed. */
const BEATS: Folding<unknown, object> = { isEndless: true, initial: {}, fold: () => ({}) };

export function EvalsPage(): ReactNode {
  const name = useParameter("case");
  const isNarrow = useIsNarrow();
  const epochId = useEpochId();
  const beat = useStream("/api/evals/stream", BEATS).data;
  const version = useMemo(() => [beat, epochId], [beat, epochId]);
  const { data, error } = useResource<EvalsView>(epochId && "/api/evals", version);
  const { cases = [], diagnostics = [], run } = data ?? {};
  const action = useAction();
  const [costly, setCostly] = useState<EvalRunRequest>();
  const isRunning = run?.status === "running";
  const chosen = cases.find((each) => each.name === name);
  const start = (request: EvalRunRequest): void =>
    request.mode ? setCostly(request) : action.run(() => post("/api/evals/run", request));

  return (
    <>
      <header className="bar">
        <h1 className="grow">Evals</h1>
        {isRunning ? (
          <GuardedButton icon="stop" onClick={() => action.run(() => post("/api/evals/cancel"))}>
            Cancel
          </GuardedButton>
        ) : (
          <fieldset className="row" disabled={cases.length === 0 || action.isBusy}>
            <Button onClick={() => start({ mode: "live" })}>Run all live…</Button>
            <Button look="primary" icon="play" onClick={() => start({})}>
              Replay all
            </Button>
          </fieldset>
        )}
      </header>
      {run && <Progress {...run} />}
      <Notice>{error ?? action.error ?? run?.error}</Notice>
      {diagnostics.map(({ severity, file, line, message, hint }, place) => (
        <Notice key={place} tone={severity === "error" ? "bad" : "warn"}>
          {printable(`${file}${line ? `:${line}` : ""}: ${message}${hint ? ` (${hint})` : ""}`)}
        </Notice>
      ))}
      {!epochId && <Empty icon="alert" title="The bundle has not built yet" />}
      {data && cases.length === 0 && (
        <Empty icon="check" title="No eval cases yet">
          <p>
            Have a <Link href="/chat">chat</Link> that goes as it should, and choose “Save as eval”.
          </p>
        </Empty>
      )}
      {cases.length > 0 && (
        <div className="split">
          {!(isNarrow && chosen) && <CaseList cases={cases} current={chosen} />}
          {chosen && <CaseView test={chosen} isBusy={isRunning || action.isBusy} onRun={start} />}
          {!chosen && !isNarrow && (
            <Empty icon="check" title="Choose a case">
              <p>
                A replay runs the tools and hooks, plays the model's replies from a file, and costs nothing.
              </p>
            </Empty>
          )}
        </div>
      )}
      {costly && <ModelConsent request={costly} total={cases.length} onClose={() => setCostly(undefined)} />}
    </>
  );
}

const RUN_WORDS = { running: "Running", ended: "Finished", cancelled: "Cancelled", failed: "Failed" };

function Progress({ status, mode, total, passed, failed }: EvalRun): ReactNode {
  const left = total - passed - failed;
  return (
    <div className="row wrap eval-progress" role="status">
      <span>
        {RUN_WORDS[status]} ({mode}): {passed} passed, {failed} failed
        {left > 0 && `, ${left} ${status === "running" ? "to go" : "not run"}`}
      </span>
      {status === "running" && (
        <progress className="grow" aria-label="Cases run" max={total} value={total - left} />
      )}
    </div>
  );
}

function CaseList({ cases, current }: { cases: EvalCase[]; current?: EvalCase }): ReactNode {
  return (
    <nav className="pane picker" aria-label="Cases">
      <div className="scroll">
        {cases.map((test) => {
          const [tone, standing] = statusOf(test);
          return (
            <Link key={test.name} className="item" href={evalHref(test.name)} isCurrent={test === current}>
              <span className="row">
                <Dot tone={tone} label={standing} />
                <span className="grow clipped">{printable(test.name)}</span>
                <span className={`small toned ${tone}`} aria-hidden="true">
                  {standing}
                </span>
              </span>
              <span className="clipped muted small">
                {printable(test.description ?? test.prompts[0] ?? "")}
              </span>
            </Link>
          );
        })}
      </div>
    </nav>
  );
}
