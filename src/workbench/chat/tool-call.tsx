import type { ReactNode } from "react";
import { subjectOf } from "../../wire/builtin-tools.ts";
import type { Denial } from "../../wire/events.ts";
import { clip, printable } from "../../wire/text.ts";
import { Code, Json } from "../ui/content/code.tsx";
import { Media } from "../ui/content/media.tsx";
import { Disclosure } from "../ui/disclosure.tsx";
import { Badge, type Tone } from "../ui/status.tsx";
import type { CallPart } from "./transcript.ts";

const DENIALS: Record<Denial, string> = {
  hook: "denied by a hook",
  rule: "denied by a rule",
  user: "denied",
  plan: "denied in plan mode",
  unattended: "not approved",
};

function stateOf({ end, progress }: CallPart, isWaiting: boolean): [Tone, string] {
  if (end?.denial) return ["warn", DENIALS[end.denial]];
  if (end) return end.error === undefined ? ["ok", "done"] : ["bad", "failed"];
  if (isWaiting) return ["warn", "waiting"];
  return ["busy", progress?.total ? `${progress.completed ?? 0} of ${progress.total}` : "running"];
}

/** For a tool that is not built in, the first text among the arguments is mostly the one that matters. */
function gistOf({ tool, args }: CallPart): string {
  const text =
    subjectOf(tool, args)?.text ?? Object.values(args ?? {}).find((value) => typeof value === "string");
  return printable(clip(typeof args === "string" ? args : (text ?? ""), 200));
}

export function ToolCall({ call, isWaiting }: { call: CallPart; isWaiting: boolean }): ReactNode {
  const { tool, args, progress, end } = call;
  const [tone, state] = stateOf(call, isWaiting);
  const summary = (
    <>
      <code className="clipped">{printable(tool)}</code>
      <span className="grow clipped muted">{(!end && progress?.message) || gistOf(call)}</span>
      <Badge tone={tone}>{state}</Badge>
    </>
  );
  return (
    <Disclosure summary={summary}>
      <Json value={args} />
      {end?.result && <Code text={end.result} />}
      {end?.images?.map((image, place) => (
        <Media key={place} {...image} />
      ))}
    </Disclosure>
  );
}
