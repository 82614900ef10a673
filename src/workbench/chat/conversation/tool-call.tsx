import type { ReactNode } from "react";
import type { CallStage, Denial } from "../../../wire/events.ts";
import { clip, printable } from "../../../wire/text.ts";
import { subjectOf } from "../../../wire/tools/builtin-tools.ts";
import { Code, Json } from "../../ui/content/code.tsx";
import { Media } from "../../ui/content/media.tsx";
import { Disclosure } from "../../ui/controls/disclosure.tsx";
import { formatCount } from "../../ui/format.ts";
import { Badge, type Tone } from "../../ui/status.tsx";
import { Diff } from "../diff.tsx";
import type { CallPart } from "../parts.ts";

const DENIALS: Record<Denial, string> = {
  hook: "denied by a hook",
  rule: "denied by a rule",
  user: "denied",
  timeout: "not answered in time",
  plan: "denied in plan mode",
  unattended: "not approved",
};

const INTERRUPTIONS: Record<CallStage, [Tone, string]> = {
  waiting: ["neutral", "not run"],
  running: ["warn", "interrupted"],
};

interface ToolCallProps {
  call: CallPart;
  isWaiting: boolean;
  isOver: boolean;
  /** The steps of the subagent that it started. */
  children?: ReactNode;
}

function stateOf({ call: { end, progress }, isWaiting, isOver }: ToolCallProps): [Tone, string] {
  if (end?.denial) return ["warn", DENIALS[end.denial]];
  if (end?.interrupted) return INTERRUPTIONS[end.interrupted];
  if (end) return end.error === undefined ? ["ok", "done"] : ["bad", "failed"];
  if (isOver) return INTERRUPTIONS.running;
  if (isWaiting) return ["warn", "waiting"];
  return ["busy", progress?.total ? `${progress.completed ?? 0} of ${progress.total}` : "running"];
}

/** For a tool that is not built in, the first text among the arguments is mostly the one that matters. */
function gistOf({ tool, args }: CallPart): string {
  const text =
    subjectOf(tool, args)?.text ?? Object.values(args ?? {}).find((value) => typeof value === "string");
  return printable(clip(typeof args === "string" ? args : (text ?? ""), 200));
}

function describe(call: CallPart): string {
  const calls = call.steps.filter((step) => step.kind === "call");
  const latest = calls.at(-1);
  if (!latest) return (!call.end && call.progress?.message) || gistOf(call);
  const work = call.end ? formatCount(calls.length, "step") : `${printable(latest.tool)} ${gistOf(latest)}`;
  return `${gistOf(call)} · ${work}`;
}

export function ToolCall(props: ToolCallProps): ReactNode {
  const { call, children } = props;
  const { tool, args, change, end } = call;
  const [tone, state] = stateOf(props);
  const summary = (
    <>
      <code className="clipped">{printable(tool)}</code>
      <span className="grow clipped muted">{describe(call)}</span>
      <Badge tone={tone}>{state}</Badge>
    </>
  );
  return (
    <Disclosure summary={summary}>
      {change ? <Diff change={change} /> : <Json value={args} />}
      {children && <div className="steps stack">{children}</div>}
      {end?.result && <Code text={end.result} />}
      {end?.images?.map((image, place) => (
        <Media key={place} {...image} />
      ))}
    </Disclosure>
  );
}
