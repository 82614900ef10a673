import type { ReactNode } from "react";
import type { EvalCase, EvalResult, EvalRunRequest, EvalStep } from "../../wire/dev/evals.ts";
import { clip, dollars, printable } from "../../wire/text.ts";
import { Diff } from "../chat/diff.tsx";
import { Link } from "../ui/address.tsx";
import { Code } from "../ui/content/code.tsx";
import { Button } from "../ui/controls/button.tsx";
import { Disclosure } from "../ui/controls/disclosure.tsx";
import { Facts, Section } from "../ui/facts.tsx";
import { formatClock, formatDuration, formatNumber } from "../ui/format.ts";
import { useIsNarrow } from "../ui/screen.ts";
import { Badge, Notice, type Tone } from "../ui/status.tsx";

const STATES: Record<NonNullable<EvalCase["state"]>, [Tone, string]> = {
  waiting: ["neutral", "Waiting"],
  running: ["busy", "Running"],
  cancelled: ["neutral", "Cancelled"],
};

const SOURCES = { recorded: "A recording of a model", scripted: "A script", none: "None yet" };

const STEP_STATES: Record<EvalStep["state"], [Tone, string]> = {
  same: ["neutral", "As recorded"],
  changed: ["bad", "Changed"],
  new: ["warn", "Not in the recording"],
  missing: ["warn", "Only in the recording"],
};

export function statusOf({ state, result }: EvalCase): [Tone, string] {
  if (state) return STATES[state];
  if (!result) return ["neutral", "Not run"];
  return result.ok ? ["ok", "Passed"] : ["bad", "Failed"];
}

interface CaseProps {
  test: EvalCase;
  isBusy: boolean;
  onRun(request: EvalRunRequest): void;
}

export function CaseView({ test, isBusy, onRun }: CaseProps): ReactNode {
  const { name, file, description, prompts, source, result } = test;
  const [tone, standing] = statusOf(test);
  const isNarrow = useIsNarrow();
  const cases = [name];
  return (
    <section className="scroll stack" aria-label="Case" key={name}>
      <header className="row">
        {isNarrow && <Link href="/evals">Cases</Link>}
        <h2 className="grow clipped">{printable(name)}</h2>
        <Badge tone={tone}>{standing}</Badge>
      </header>
      <Facts>
        {{
          About: description && printable(description),
          File: <code>{printable(file)}</code>,
          Replies: SOURCES[source],
          [prompts.length > 1 ? "Prompts" : "Prompt"]: prompts.map((prompt, place) => (
            <p key={place}>{printable(clip(prompt, 300))}</p>
          )),
        }}
      </Facts>
      <fieldset className="row wrap" disabled={isBusy}>
        <Button icon="play" disabled={source === "none"} onClick={() => onRun({ cases })}>
          Replay
        </Button>
        <Button onClick={() => onRun({ cases, mode: "live" })}>Run live…</Button>
        {source !== "scripted" && <Button onClick={() => onRun({ cases, mode: "record" })}>Record…</Button>}
      </fieldset>
      {result && <Result {...result} />}
    </section>
  );
}

function Result({
  mode,
  endedAt,
  durationMs,
  usage,
  failures,
  unchecked,
  answer,
  steps,
}: EvalResult): ReactNode {
  const figures = [
    mode,
    formatClock(endedAt),
    formatDuration(durationMs),
    `${formatNumber(usage.inputTokens + usage.outputTokens)} tokens`,
    usage.costUsd && dollars(usage.costUsd),
  ];
  const first = steps?.find(({ state }) => state !== "same");
  return (
    <>
      <Section title="Last run">
        <p className="muted small">{figures.filter(Boolean).join(" · ")}</p>
        {failures.map((failure, place) => (
          <Notice key={place}>{printable(failure)}</Notice>
        ))}
        <Notice tone="neutral">
          {unchecked.length > 0 && `A script cannot check ${unchecked.join(" or ")}.`}
        </Notice>
        {!steps && answer && <Code text={answer} />}
      </Section>
      {steps && (
        <Section title="Beside the recording">
          <p>
            {first
              ? printable(`The first step that differs: ${first.title}`)
              : "Its calls and its answer are as recorded."}
          </p>
          {steps.map((step, place) => (
            <Step key={place} {...step} />
          ))}
        </Section>
      )}
    </>
  );
}

function Step({ title, state, change, text, recorded }: EvalStep): ReactNode {
  const [tone, label] = STEP_STATES[state];
  const heading = (
    <>
      <code className="grow clipped" title={title}>
        {printable(title)}
      </code>
      <Badge tone={tone}>{label}</Badge>
    </>
  );
  if (state === "same") {
    return (
      <Disclosure summary={heading}>
        <Code text={text ?? ""} />
      </Disclosure>
    );
  }
  return (
    <div className={`stack eval-step ${tone}`}>
      <div className="row">{heading}</div>
      {change && (
        <p className="muted">A recording keeps only a digest of each result. This run's result was:</p>
      )}
      {recorded === undefined ? (
        text && <Code text={text} />
      ) : (
        <Diff
          change={{ path: "From the recording to this run", before: `${recorded}\n`, after: `${text}\n` }}
        />
      )}
    </div>
  );
}
